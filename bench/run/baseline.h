/* Which case another is compared with. */
#pragma once

#include "bench/record/ledger.h"

struct comparison {
    const char *against; /* a variant's name, or NULL if there is nothing to compare with */
    double speedup;
};

/*
 * Compares an ok case with the fastest ok case of the workload's baseline variant, or else of
 * `cpu`, that has its benchmark, problem, timer, cache and comm. Solvers are compared by the time
 * of one sweep.
 */
struct comparison baseline_compare(const struct plan *plan, const struct ledger *ledger,
                                   size_t index);
