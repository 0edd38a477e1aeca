#include "bench/run/watchdog.h"

#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "bench/exit.h"

/* The wait is counted in slices, so that hours of suspension use up one of them. */
static const double SLICE_SECONDS = 1;

static struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t disarmed;
    bool armed;
    double seconds;
    void (*expire)(void *context);
    void *context;
} dog = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void wait_unless_disarmed(double seconds)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    const long nanoseconds = until.tv_nsec + (long)(seconds * 1e9);
    until.tv_sec += nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    while (dog.armed && pthread_cond_timedwait(&dog.disarmed, &dog.lock, &until) == 0)
        continue;
}

static void *watch(void *unused)
{
    pthread_mutex_lock(&dog.lock);
    while (dog.armed && dog.seconds > 0) {
        wait_unless_disarmed(fmin(dog.seconds, SLICE_SECONDS));
        dog.seconds -= SLICE_SECONDS;
    }
    if (dog.armed) {
        /* The lock stays taken: a step that ends after all goes no further. */
        dog.expire(dog.context);
        _exit(EXIT_CASE_FAILED);
    }
    pthread_mutex_unlock(&dog.lock);
    return unused;
}

void watchdog_arm(double seconds, void (*expire)(void *context), void *context)
{
    if (seconds <= 0)
        return;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&dog.disarmed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    dog.seconds = seconds;
    dog.expire = expire;
    dog.context = context;
    dog.armed = true;
    if (pthread_create(&dog.thread, NULL, watch, NULL)) {
        fputs("rankbench: cannot start the watchdog's thread; case_timeout: 0 needs none\n",
              stderr);
        _exit(EXIT_CASE_FAILED);
    }
}

void watchdog_disarm(void)
{
    if (!dog.armed)
        return;
    pthread_mutex_lock(&dog.lock);
    dog.armed = false;
    pthread_cond_signal(&dog.disarmed);
    pthread_mutex_unlock(&dog.lock);
    pthread_join(dog.thread, NULL);
    pthread_cond_destroy(&dog.disarmed);
}
