/* The command line that `run`, `profile` and `plan` share: what chooses the cases. */
#pragma once

#include "bench/config/option.h"

enum { MAX_PREDICTED_RANKS = 1 << 20 };

struct rank_counts {
    int values[MAX_OPTION_VALUES];
    int count;
};

struct plan_options {
    const char *config_path;             /* may be NULL */
    const char *sets[MAX_OPTION_VALUES]; /* KEY=VALUE */
    const char *only[MAX_OPTION_VALUES]; /* names of benchmarks */
    const char *plugins[MAX_OPTION_VALUES];
    const char *cases[MAX_OPTION_VALUES]; /* ids */
    struct rank_counts study;             /* the rank counts of all jobs of a study */
    int set_count, only_count, plugin_count, case_count;
    bool skip_unavailable;
    bool help; /* --help was given, and nothing else is checked */

    /* The command fills in these. */
    int job_ranks;
    const char *result_folder; /* that --out names, or NULL */
    bool has_gpu;              /* whether `all` includes the GPU variants */
};

#define PLAN_CONFIG_HELP                                                                           \
    "CONFIG may be a result folder or its run.yaml. Without it, the --set options are one "        \
    "benchmark.\n"

#define PLUGIN_OPTION_HELP                                                                         \
    "  --plugin FILE       load a plug-in's variants and workloads; may be repeated.\n"            \
    "                      With LABEL=FILE, its variants are named LABEL.NAME\n"

#define PLAN_OPTIONS_HELP                                                                          \
    "  --set KEY=VALUE     give KEY this value, or list of values, in every benchmark\n"           \
    "  --only NAME         take only the benchmarks with this name; may be repeated\n"             \
    "  --case ID           take only the case with this id; may be repeated\n" PLUGIN_OPTION_HELP  \
    "  --study R1,R2,...   this is one job of a study whose jobs have these rank counts\n"

/* Overwrites `options`, which then points into `argv`. argv[0] is the command's name, and the
 * order of `argv` stays as it is. */
int plan_options_parse(struct plan_options *options, int argc, char **argv,
                       const struct own_option *own, struct error *error);

/* Adds those of R1,R2,... that it lacks. */
int rank_counts_add(struct rank_counts *counts, const char *text, int max_ranks,
                    struct error *error);
