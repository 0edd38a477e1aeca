/* What a plug-in's variant shares with the rest of collective. */
#pragma once

#include <rankbench/plugin.h>

#include "kernels/distributed/comm.h"

/* For a halo, both buffers hold `count` elements for the rank before, then for the rank after. */
struct collective_state {
    bool is_halo, in_place;
    int64_t count;
    struct reduction buffers;
    struct exchange *exchange;
    int turn; /* of the ranks that have terms: see ranks_of_turn */
    struct rb_allreduce_args plugin;
};
