/* One case, as a workload and the code that workloads share see it. */
#pragma once

#include <math.h>

#include "kernels/core/error.h"
#include "kernels/distributed/connection.h"
#include "kernels/lib/param.h"
#include "kernels/lib/process_gpu.h"

/* The element of an array that comes closest to its error bound, or passes it furthest.
 * Zeroed, it stands for an empty array. */
struct deviation {
    double error, bound;
    int64_t index;
};

static inline double deviation_ratio(struct deviation deviation)
{
    return deviation.error == 0     ? 0
           : isnan(deviation.error) ? INFINITY
                                    : deviation.error / deviation.bound;
}

static inline struct deviation deviation_worse(struct deviation a, struct deviation b)
{
    return deviation_ratio(b) > deviation_ratio(a) ? b : a;
}
#pragma omp declare reduction(worse : struct deviation : omp_out = deviation_worse(omp_out, omp_in))

static inline struct deviation deviation_of(double found, double expected, double bound,
                                            int64_t index)
{
    return (struct deviation){found == expected ? 0 : fabs(found - expected), bound, index};
}

/* What `roundings` roundings can do to a sum of terms of this total magnitude, with underflow. */
static inline double deviation_bound(enum dtype dtype, int64_t roundings, double magnitude)
{
    const double relative = (double)roundings * dtype_roundoff(dtype);
    return relative * (1 + relative) * magnitude + (double)roundings * dtype_min(dtype);
}

enum { LINK_HOST = -1 }; /* as a peer: the path between a rank's GPU and its host */

/* A path that a workload times by itself within a run, for links.csv. */
struct link_time {
    int rank, peer;
    int64_t bytes;  /* that one transfer sends each way */
    double time_us; /* of one transfer */
};

/* The buffers that the checks watch: see checks.h. */
struct watch_list {
    struct watched *newest;
    uint64_t *sum; /* room for a fingerprint, in the trial's space */
};

/* On one rank. */
struct trial {
    const struct settings *settings;
    const struct team *team;
    int node; /* of this rank. Nodes count from 0, and each holds consecutive ranks */
    int part; /* of the problem that this rank works on; in a prediction, `setup` may choose another
               */
    struct rb_comm *comm;
    struct gpu *gpu; /* that the variant runs on, or HOST */
    bool is_muted;   /* nothing is sent, so that a rank's own work can be timed */
    enum dtype dtype;
    uint64_t seed;
    struct error *error;
    struct scope *problem_scope; /* lives as long as `problem` */
    struct scope *scope;         /* lives as long as `state` */
    void *problem;               /* problem_size bytes, zeroed before make_problem */
    void *state;                 /* state_size bytes, zeroed before setup */
    struct rb_case *plugin_case; /* NULL for a built-in variant */
    int64_t share_iterations;    /* that a solver must make in a prediction's share; otherwise 0 */
    bool is_ragged;              /* it is no case of the config, and is only probed */
    struct watch_list watch;

    /* Optional: `setup` lists this rank's links, and each run sets their times. */
    struct link_time *links;
    int link_count;
};

/* clang-format off */
#define EACH_STATUS(X)                                                                             \
    X(STATUS_OK, "ok")                                                                             \
    X(STATUS_UNCHECKED, "unchecked") /* timed, but its workload has no check */                    \
    X(STATUS_WRONG, "wrong")                                                                       \
    X(STATUS_UNCONVERGED, "unconverged")                                                           \
    X(STATUS_SKIPPED, "skipped")                                                                   \
    X(STATUS_FAILED, "failed")
/* clang-format on */
enum status { EACH_STATUS(AS_ENUMERATOR) };

static inline bool status_is_success(enum status status)
{
    return status == STATUS_OK || status == STATUS_UNCHECKED;
}

#define EACH_SCALING(X) X(SCALING_STRONG, "strong") X(SCALING_WEAK, "weak")
enum scaling { EACH_SCALING(AS_ENUMERATOR) };

struct residual_point {
    int64_t sweep;
    double residual;
};

/* How a problem is split among the ranks. Without a `layout`, the rest means nothing. */
struct split_facts {
    const char *layout;             /* a constant */
    int64_t halo_bytes, neighbours; /* the most that a rank receives, and receives from; or -1 */
    double partition_us;            /* or NaN */
};

enum { DETAIL_SIZE = 32 };

/* What verify found, alike on every rank but for own_value. NaN and -1 stand for "none". */
struct outcome {
    enum status status;
    char reason[ERROR_TEXT_SIZE];
    double value, own_value, error, error_bound, standard_error;
    int64_t global_size, rows, nnz, iterations;
    double residual;
    double bytes, flops;      /* of one run of the plain algorithm, over all ranks */
    double message_bytes;     /* of one rank, in a collective operation */
    char detail[DETAIL_SIZE]; /* the method that a variant chose, if any */
    struct split_facts split;
    const struct residual_point *history; /* lasts until the next case */
    int64_t history_count;
};

/* The bytes that the most loaded rank needs. */
struct footprint {
    double in_space; /* of the variant */
    double on_host;  /* besides that */
};

/* The words of a parameter that a variant can run, where that is not all. */
struct support {
    const char *param; /* NULL ends a table */
    const char *const *words;
    const char *reason; /* why it skips the others */
};

struct variant {
    const char *name; /* NULL ends a table */
    const char *help;
    unsigned traits;
    int (*prepare)(struct trial *trial); /* optional; it must not change `problem` */
    void (*run)(struct trial *trial);
    int method; /* tells apart variants that share functions */
    /* Optional, for a peer: why this build's library is too old for it, or NULL. */
    const char *(*why_absent)(void);

    /* Of a plug-in's variant. All but the code are optional. */
    const struct plugin_code *code;
    int (*setup)(struct trial *trial); /* after the workload's */
    const char *const *own_params;     /* that it obeys, whatever they need */
    const struct support *supports;
};

static inline const char *variant_why_absent(const struct variant *variant)
{
    return variant->why_absent ? variant->why_absent() : NULL;
}

enum dtype settings_dtype(const struct settings *settings);

static inline enum scaling settings_scaling(const struct settings *settings)
{
    return (enum scaling)setting_word(settings, "scaling");
}

/* `size`, times the ranks under weak scaling. */
int64_t settings_global_size(const struct settings *settings);

/* The longest share of that among the ranks. */
static inline int64_t settings_rank_size(const struct settings *settings)
{
    return divide_up(settings_global_size(settings), setting_count(settings, "ranks"));
}

/* For a public call. One that takes the trial's comm describes its failure in the trial's error. */
static inline rb_stream trial_stream(const struct trial *trial)
{
    return trial->gpu->streams[STREAM_COMPUTE];
}

/* Runs the variant once. Timing and verification both go through here. */
void trial_run(struct trial *trial);

/* For verify, once the outputs are poisoned, and to warm up: runs the variant, with every rank
 * ready and done. */
int trial_rerun(struct trial *trial);

/* Collective: waits for the GPU, and returns -1 on every rank if any has an error. */
int trial_agree(struct trial *trial);

/* A plug-in can change how its thread and OpenMP's round, and make them flush subnormal numbers to
 * zero. Loading one that was linked with -Ofast does so. This restores the default. */
void restore_floating_point(bool in_all_threads);

/* Makes the outcome `wrong` for this reason, unless it already is. */
void outcome_reject(struct outcome *outcome, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Rejects the outcome unless error <= bound; a NaN never passes. */
void outcome_require(struct outcome *outcome, const char *what, double error, double bound);

/* Makes an outcome that is still `ok` `unconverged`, for this reason. */
void outcome_unconverged(struct outcome *outcome, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/*
 * The calls below are collective. Their reason names rank, host and GPU of the ranks that are
 * wrong, the worst first. It names none if all have the same cause, as after an allreduce.
 */

/* Gives every rank the rejection of any. */
void outcome_spread_rejection(struct outcome *outcome, const struct team *team);

/* A rank is wrong if its `severity` is above 0. Returns -1 on every rank if any is. */
int outcome_reject_ranks(struct outcome *outcome, const struct trial *trial, double severity,
                         const char *format, ...) __attribute__((format(printf, 4, 5)));

/* A rank is wrong unless its error is within its bound. */
void outcome_require_on_ranks(struct outcome *outcome, const struct trial *trial, const char *what,
                              struct deviation own);

/* For a result of all ranks. If it is out of bounds, their own parts show which are wrong. */
void outcome_require_total(struct outcome *outcome, const struct trial *trial, const char *what,
                           struct deviation total, struct deviation own_part);

/* For each rank's worst element of an array. The worst of all becomes the outcome's error, if that
 * is unset or the element is out of bounds. */
void outcome_require_elements(struct outcome *outcome, const struct trial *trial, const char *array,
                              struct deviation own_worst);

/* Rows for a workload's parameter table. */
#define MAX_SIZE_SETTING 0x1p48
#define SIZE_PARAM(default_size, meaning)                                                          \
    {                                                                                              \
        "size", meaning, PARAM_COUNT, .default_text = (default_size), .min = 1,                    \
                                      .max = MAX_SIZE_SETTING                                      \
    }
#define DTYPE_PARAM(...)                                                                           \
    {                                                                                              \
        "dtype", "type of the data", PARAM_WORD, .default_text = "f64",                            \
                                                 .words = WORDS(__VA_ARGS__)                       \
    }
