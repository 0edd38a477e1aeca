/* A config, checked and expanded into cases. */
#pragma once

#include <stdio.h>

#include "bench/config/plan_case.h"
#include "bench/config/plan_options.h"
#include "bench/config/settings.h"

#define SKIP_UNAVAILABLE_ADVICE "\n(--skip-unavailable records such cases as skipped)"

struct plan {
    const char *name; /* the config's file name, without folder and extension, or the workload's */
    size_t count;     /* can be 0, in a job of a study */
    /* Columns for the cases' parameters, without those of ROLE_SAMPLING; then NULL. `variant` is
     * no setting, and not among them. */
    const char *const *columns;
    bool skip_unavailable; /* by the option, or by the config */
};

/* Loads the plug-ins, and reads no input file but the config; every rank of a job gets the same
 * plan. */
struct plan *plan_load(const struct plan_options *options, struct error *error);
void plan_free(struct plan *plan);

/* Cases of one problem are neighbours. What `result` points to lives as long as the plan. */
void plan_get(const struct plan *plan, size_t index, struct plan_case *result);

/* Runs each problem's `check`. With `skip_unavailable`, an ERROR_SKIPPED is no error: it becomes
 * the `input_problem` of the problem's cases, on this rank alone. */
int plan_check_inputs(const struct plan *plan, struct error *error);

/* A line for each thing in the config that is no error, but may not do what its author meant. */
void plan_write_notes(const struct plan *plan, FILE *file);

/* The config with --set and --only applied and paths absolute, as YAML that gives the same plan:
 * a block mapping that starts in column 0, without comments or document markers. */
void plan_write_config(const struct plan *plan, bool pins_plugins, FILE *file);
