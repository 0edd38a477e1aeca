/* The parts of a config: its plug-ins, defaults and benchmarks, and what --set lays over them. */
#pragma once

#include "bench/config/plan_options.h"
#include "bench/config/yaml_item.h"

#define SKIP_UNAVAILABLE_KEY "skip_unavailable"

struct document {
    const char *name;                       /* NULL without a file */
    const struct yaml_item *plugins;        /* as written, or NULL */
    const struct yaml_item *overrides;      /* a map */
    const struct yaml_item *defaults;       /* a map, or NULL */
    const struct yaml_item *const *entries; /* a map for each benchmark */
    size_t entry_count;
    bool skip_unavailable;
};

int document_read(struct scope *pool, const struct plan_options *options, struct document *document,
                  struct error *error);
