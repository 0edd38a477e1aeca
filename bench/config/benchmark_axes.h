/* A benchmark once it is read: its variants, and an axis for each setting. */
#pragma once

#include "bench/config/axis.h"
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
