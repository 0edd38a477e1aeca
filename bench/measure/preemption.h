/* How long this rank's threads were ready to run while another thread had their core. */
#pragma once

#include "kernels/core/base.h"

/* Zeroed, it watches no thread. */
struct preemption {
    struct watched_thread *threads;
    int count;
};

/* Watches the first `threads` OpenMP threads. A kernel without schedstat shows no waits. */
struct preemption preemption_open(int threads);
void preemption_close(struct preemption *preemption);

/* The longest that a thread has waited since the last call. */
double preemption_wait_us(struct preemption *preemption);

/* Whether such a wait can have changed a sample by more than the usual noise. */
bool preemption_disturbs(double wait_us, double sample_us);
