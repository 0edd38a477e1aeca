/*
 * Stands in for a library that installs signal handlers, as LLVM's RegisterHandlers does in
 * lib/Support/Unix/Signals.inc. THIEF_WHEN is "load", "mpi-init" or "always", and THIEF_HOW is
 * "sigaction", "signal", "strict-signal", "libc" or "block". With THIEF_SENDS, that signal arrives
 * just after the theft.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided);

static const int STOLEN[] = {SIGUSR1, SIGTERM, SIGINT, SIGXFSZ, SIGSEGV,
                             SIGBUS,  SIGFPE,  SIGILL, SIGABRT};

/* Read at the start: getenv in a second thread crashes while MPI_Init sets variables. */
static const char *when, *how, *sent;

static bool is(const char *setting, const char *value)
{
    return setting && strcmp(setting, value) == 0;
}

static void swallow(int number)
{
    static const char TEXT[] = "the library's handler ran\n";
    (void)number;
    (void)!write(STDERR_FILENO, TEXT, strlen(TEXT));
}

static void steal(int number)
{
    const struct sigaction action = {.sa_handler = swallow};
    if (is(how, "signal")) {
        signal(number, SIG_IGN);
    } else if (is(how, "strict-signal")) {
        __sysv_signal(number, swallow);
    } else if (is(how, "libc")) { /* as UCX's orig_sigaction, in ucs/debug/debug.c */
        __typeof__(sigaction) *next = dlsym(RTLD_NEXT, "sigaction");
        next(number, &action, NULL);
    } else if (is(how, "block")) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, number);
        pthread_sigmask(SIG_BLOCK, &only, NULL);
    } else {
        sigaction(number, &action, NULL);
    }
}

static void steal_all(void)
{
    for (size_t i = 0; i < sizeof STOLEN / sizeof *STOLEN; i++)
        steal(STOLEN[i]);
    if (sent)
        raise((int)strtol(sent, NULL, 10));
}

static void *steal_for_ever(void *unused)
{
    for (;; usleep(1000))
        steal_all();
    return unused;
}

__attribute__((constructor)) static void on_load(void)
{
    pthread_t thread;
    when = getenv("THIEF_WHEN");
    how = getenv("THIEF_HOW");
    sent = getenv("THIEF_SENDS");
    unsetenv("LD_PRELOAD"); /* spares MPI's daemons */
    if (is(when, "load"))
        steal_all();
    if (is(when, "always"))
        pthread_create(&thread, NULL, steal_for_ever, NULL);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    __typeof__(MPI_Init_thread) *next = dlsym(RTLD_NEXT, "MPI_Init_thread");
    const int status = next(argc, argv, required, provided);
    if (is(when, "mpi-init"))
        steal_all();
    return status;
}
