/* The cross product of the benchmarks' axes, with the cases that collapse into one removed. Paired
 * axes count as one, which changes slowest. */
#pragma once

#include "bench/config/benchmark.h"
#include "bench/config/plan_case.h"

/* A case by its place in the product: its settings would take fifty times the memory. */
struct sweep_point {
    const struct benchmark *benchmark;
    uint32_t problem, variant, method;
    bool auto_is_wall;
};

struct sweep {
    int job_ranks;
    struct sweep_point *points;
    size_t count;
};

int sweep_build(struct scope *pool, const struct benchmark_list *benchmarks,
                const struct plan_options *options, struct sweep *sweep, struct error *error);

void sweep_get(const struct sweep *sweep, size_t index, struct plan_case *result);
