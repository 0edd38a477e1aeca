/* An entry of `benchmarks` for one workload, with `defaults` under it and --set over it. */
#pragma once

#include <stdio.h>

#include "bench/config/benchmark_axes.h"
#include "bench/config/document.h"

struct benchmark_list {
    struct benchmark **items;
    size_t count;
    struct benchmark **left_out; /* by --only, or for a missing file */
    size_t left_out_count;
};

/* Checks every entry, and lists those that --only leaves. */
int benchmarks_read(struct scope *pool, const struct document *document,
                    const struct plan_options *options, struct benchmark_list *list,
                    struct error *error);

/* As a config of their own, with the loaded plug-ins. A pinned one must keep its hash. */
void benchmarks_write(const struct benchmark_list *list, bool pins_plugins, FILE *file);
