/* What the kernels of tally.h are launched with. */
#pragma once

#include "kernels/lib/reduction/relay.h"
#include "kernels/lib/reduction/strategy.h"

struct tally_task {
    struct span part; /* this rank's indices */
    int64_t size;     /* of all ranks */
    uint64_t seed;
    void *sum;
    struct strategy strategy;
    struct relay relay;
};
