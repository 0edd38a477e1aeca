/* The command line that `run` and `plan` share: CONFIG, --set, --only and --study. */
#pragma once

#include "kernels/lib/error.h"

enum { OPTION_LIST_MAX = 64 };

struct plan_options {
    const char *config_path;
    const char *sets[OPTION_LIST_MAX]; /* KEY=VALUE */
    const char *only[OPTION_LIST_MAX]; /* names of benchmarks */
    int study[OPTION_LIST_MAX];        /* the rank counts of all jobs of a study */
    int set_count, only_count, study_count;
    bool help; /* --help was given, and nothing else is checked */

    /* The command fills in these two. */
    int job_ranks;
    bool has_gpu; /* whether `all` includes the GPU variants */
};

/* An option of one command alone. It has a `value` or is a `flag`. */
struct own_option {
    const char *name; /* without the dashes; NULL ends a table */
    const char **value;
    bool *flag;
};

#define PLAN_OPTIONS_HELP                                                                          \
    "  --set KEY=VALUE     give KEY this value, or list of values, in every benchmark\n"           \
    "  --only NAME         take only the benchmarks with this name; may be repeated\n"             \
    "  --study R1,R2,...   this is one job of a study whose jobs have these rank counts\n"

/* Overwrites `options`, which then points into `argv`. argv[0] is the command's name, and the
 * order of `argv` stays as it is. */
int plan_options_parse(struct plan_options *options, int argc, char **argv,
                       const struct own_option *own, struct error *error);
