/* The key `paired`: lists that advance together, such as matrices and their right-hand sides. */
#pragma once

#include "bench/config/benchmark_axes.h"

/* A name that no chosen workload has as a key is refused. The list of workloads ends with NULL. */
int pairs_check_names(struct axis_reader *reader, const struct yaml_item *names,
                      const struct workload *const *chosen);

/* Marks the benchmark's axes that `names` pairs, and refuses lists of unequal length. `names` may
 * be NULL. */
int pairs_read(struct axis_reader *reader, const struct yaml_item *names,
               struct benchmark *benchmark);

/* A file that is paired with `partner`, though by its name it belongs to `namesake`. */
struct mismatch {
    const char *file, *partner, *namesake;
};

/* Patterns sort a.mtx before a2.mtx, but a2_b.mtx before a_b.mtx. `file` is NULL if all fit. */
struct mismatch pairs_find_mismatch(struct scope *pool, const struct benchmark *benchmark);
