/*
 * A config, checked and expanded into cases.
 *
 * Every case's settings hold the workload's parameters and the common ones: scaling, ranks, seed,
 * comm, cache, timer, min_samples, max_seconds, target_ci and case_timeout. `ranks` is a number,
 * and `timer` is `events` or `wall`.
 */
#pragma once

#include <stdio.h>

#include "kernels/workload.h"

enum { CASE_ID_SIZE = 17, SETTING_TEXT_SIZE = 256 };

struct plan_case {
    char id[CASE_ID_SIZE]; /* the `case` column: a hash of the case's identity */
    const char *benchmark;
    struct settings settings;
    bool variant_named; /* the config asks for this variant by name, not through `all` */
    const char *origin; /* FILE:LINE of its benchmark */
};

struct plan_options {
    const char *config_path;
    int job_ranks;
    bool has_gpu; /* whether `all` includes the GPU variants */
    /* --set, --only and --study */
};

struct plan {
    const char *name; /* the config's file name, without folder and extension */
    size_t count;
    /* Columns for the cases' parameters, without those of ROLE_SAMPLING; then NULL. */
    const char *const *columns;
};

/* Reads no input file but the config; every rank of a job gets the same plan. */
struct plan *plan_load(const struct plan_options *options, struct error *error);
void plan_free(struct plan *plan);

/* Cases of one problem are neighbours. */
void plan_get(const struct plan *plan, size_t index, struct plan_case *result);

/* Runs each problem's `check`. */
int plan_check_inputs(const struct plan *plan, struct error *error);

/* The config with --set and --only applied and paths absolute, as YAML that gives the same plan. */
void plan_write_config(const struct plan *plan, FILE *file);

/* A variant's case with every parameter at its default, on `ranks` ranks and the wall clock. */
void settings_init(struct settings *settings, const struct workload *workload,
                   const struct variant *variant, int ranks);

/* Whether two cases have one workload and agree in every setting of ROLE_PROBLEM. */
bool settings_same_problem(const struct settings *a, const struct settings *b);

/* As the CSV has it: empty if unused, and a file without its folder. Returns `text`. */
const char *setting_format(const struct setting *setting, char text[SETTING_TEXT_SIZE]);
