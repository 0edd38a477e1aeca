/* The parts of a config: its defaults and benchmarks, and what --set lays over them. */
#pragma once

#include "bench/config/outline.h"
#include "bench/config/plan_options.h"

struct document {
    const struct node *overrides;      /* a map */
    const struct node *defaults;       /* a map, or NULL */
    const struct node *const *entries; /* a map for each benchmark */
    size_t entry_count;
};

int document_read(struct scope *pool, const struct plan_options *options, struct document *document,
                  struct error *error);
