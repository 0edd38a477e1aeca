/* The values that a config gives one parameter: words, numbers, ranges and patterns, or a list. */
#pragma once

#include "bench/config/yaml_item.h"
#include "kernels/lib/param.h"

/* Each is an ITEM_TEXT. */
struct items {
    const struct yaml_item **list;
    size_t count;
    const struct yaml_item *key; /* whose value they are, where the caller sets it */
};

struct axis {
    struct setting *values; /* never none; just the default where the config is silent */
    size_t count;
    const char **texts; /* that give these values from any folder; none where it is silent */
    size_t text_count;
};

struct axis_reader {
    struct scope *pool;
    size_t values_read;
    bool only_checks; /* what will not run: files are not looked for, nor ranges written out */
    struct error *error;
    bool may_miss; /* a file that is not there is then no error, and `missing` names it */
    const char *missing;
};

/* A value or a list of them, with lists within it flattened. */
int items_read(struct axis_reader *reader, const struct yaml_item *yaml, const char *key,
               struct items *items);

int axis_read(struct axis_reader *reader, const struct param *param, const struct items *items,
              struct axis *axis);
