#include "bench/run/signals.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

/* glibc's second name for its own sigaction. */
extern int libc_sigaction(int number, const struct sigaction *action,
                          struct sigaction *old) __asm__("__sigaction");

static struct claim {
    _Atomic pid_t owner; /* so that a forked child is free to set its own handlers */
    struct sigaction own, saved;
} claims[NSIG];

/* Calls of sigaction that may have found their signal unclaimed, and not yet installed a handler.
 */
static atomic_int calls_under_way;

static bool is_claimed(int number)
{
    return number > 0 && number < NSIG && claims[number].owner == getpid();
}

static void install(int number)
{
    struct claim *claim = &claims[number];
    struct sigaction found;
    libc_sigaction(number, &claim->own, &found);
    if (found.sa_handler != claim->own.sa_handler)
        claim->saved = found;

    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}

void signal_claim(int number, const struct sigaction *action)
{
    claims[number].own = *action;
    claims[number].owner = getpid();
    while (calls_under_way > 0)
        sched_yield();
    install(number);
}

void signal_release(int number)
{
    claims[number].owner = 0;
    libc_sigaction(number, &claims[number].saved, NULL);
}

void signals_reclaim(void)
{
    for (int number = 1; number < NSIG; number++)
        if (claims[number].owner)
            install(number);
}

void signal_call_saved(int number, siginfo_t *info, void *context)
{
    const struct sigaction saved = claims[number].saved;
    /* Once only: a handler that passes the signal on may come back to ours. */
    claims[number].saved = (struct sigaction){.sa_handler = SIG_DFL};
    signal_release(number);
    if (saved.sa_handler == SIG_DFL || saved.sa_handler == SIG_IGN)
        return;
    if (saved.sa_flags & SA_SIGINFO)
        saved.sa_sigaction(number, info, context);
    else
        saved.sa_handler(number);
}

void signal_raise_default(int number)
{
    libc_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier):
 * glibc declares these. */
int sigaction(int number, const struct sigaction *restrict action, struct sigaction *restrict old)
{
    calls_under_way++;
    const bool is_ours = is_claimed(number);
    const int status = is_ours ? 0 : libc_sigaction(number, action, old);
    calls_under_way--;
    if (!is_ours)
        return status;
    const struct sigaction before = claims[number].saved;
    if (action)
        claims[number].saved = *action;
    if (old)
        *old = before;
    return 0;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags)
{
    struct sigaction old;
    const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESTART);
}

/* What `signal` stands for in code that was compiled as strict ISO C. */
sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier) */
