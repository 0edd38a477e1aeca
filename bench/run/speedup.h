/* The rule of speed-ups: which case another is compared with. `run` calls it for its table, and
 * `report` through `rankbench speedups`. */
#pragma once

#include "bench/record/case_list.h"

/* Beside the problem, a case and its baseline agree in these, where they mean something to both. */
enum { CONDITION_COUNT = 4 };
extern const char *const SPEEDUP_CONDITIONS[CONDITION_COUNT];

/* A case whose time may be compared with another. */
struct timing {
    const char *benchmark, *variant;
    const char *baseline; /* the variant that its workload compares with */
    const char *problem;  /* equal where the workload and all of the problem but the size are */
    const char *conditions[CONDITION_COUNT]; /* empty where one means nothing to the case */
    bool compute_bound;                      /* its work is in proportion to its size */
    double size, time_us;

    const struct timing *against; /* NULL if it has no speed-up */
    double speedup;
};

/* Sets `against` and `speedup`. A timing without a variant takes no part. */
void speedups_find(struct timing *timings, size_t count);

/* A timing for each case of the plan, with its speed-up. They live in `pool`. */
const struct timing *speedups_of_run(struct scope *pool, const struct plan *plan,
                                     const struct case_list *cases);
