/* An entry of `benchmarks` for one workload, with `defaults` under it and --set over it. */
#pragma once

#include <stdio.h>

#include "bench/config/axis.h"
#include "bench/config/document.h"
#include "kernels/workload.h"

struct chosen_variant {
    const struct variant *variant;
    bool named;
};

struct benchmark {
    const char *name;
    const char *origin;
    const char *missing_file; /* for which it is left out */
    struct settings defaults;
    struct axis axes[MAX_SETTINGS]; /* one for each of the defaults */
    const struct yaml_item
        *keys[MAX_SETTINGS];      /* that gave each axis; NULL where the config is silent */
    bool is_paired[MAX_SETTINGS]; /* these axes advance together, and are not crossed */
    size_t pair_count;            /* the length of each paired axis; 1 if there is none */
    bool has_all_variants;        /* even if `variants` lacks those that this machine cannot run */
    struct chosen_variant *variants;
    size_t variant_count;
    const char **variant_texts; /* as chosen, with `all` */
    size_t variant_text_count;
};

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
