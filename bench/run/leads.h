/* The rule of leads: which transport and algorithm is fastest at which message size. `run` calls it
 * for its summary, and `report` through `rankbench leads`. */
#pragma once

#include "bench/record/case_list.h"

/* The time of one transport and algorithm for one message size. */
struct message_time {
    const char *variant; /* empty for the built-in one */
    const char *comm;
    const char *algorithm; /* empty for `auto`, and for a halo */
    bool shared_gpu;
    double bytes, time_us, low_us, high_us;

    const char *name; /* such as "ipc one-shot" */
    bool leads;       /* it is the one that the sentence names for its size */
    double over_nccl; /* its speed over that of the best nccl case of its size, or NaN */
};

/* For times that differ only in size, transport and algorithm. Sets their last three members.
 * Returns sentences that live in `pool`, or "" where no size has two times. */
const char *leads_find(struct scope *pool, struct message_time *times, size_t count);

/* A line for each such set among some cases of one workload, led by the settings that `varies`
 * marks and that the set shares. "" for a workload that takes no size in bytes. */
const char *leads_of_run(struct scope *pool, const struct plan *plan, const struct case_list *cases,
                         struct span indices, const bool varies[MAX_SETTINGS]);
