/*
 * The one interface between the harness and the workloads. docs/extending.md says how to add one.
 *
 * Before anything runs, the harness calls `resolve`, `check_inputs` and `footprint`. They are not
 * collective, and may keep no memory but a cache of their own. `resolve` is called many times, and
 * must give the same answer each time. If it or `check_inputs` returns non-zero or describes an
 * error, the config is refused. --skip-unavailable turns an error_skip of the latter into a skip.
 *
 * The harness owns ranks and timing. For a case it calls, on every rank of the case:
 *
 *   make_problem   once for consecutive cases that differ only in method: the reference. It is
 *                  called again after a case that failed or was skipped
 *   setup          this case's inputs and outputs, on the variant's GPU or the host
 *   prepare        the variant's one-off work, reported as setup_us
 *   reset          untimed, before each run but that of trial_rerun; once before a whole batch
 *   run            timed, many times; untimed to warm up, to be checked, and muted
 *   judge          after a run whose outputs differ from those of the run before, and for probes
 *   verify         poisons the outputs, calls trial_rerun, and compares with the reference
 *
 * Each of a case's `setups` repeats these steps. A ragged case takes only `make_problem`, `setup`,
 * `prepare` and `verify`.
 *
 * `reset` and `run` must not allocate. `setup`, `prepare` and `verify` allocate from the trial's
 * `scope`, and the first two also by comm_alloc. What later cases reuse, or an outcome points to,
 * comes from `problem_scope`. Later cases share `problem`, so `prepare` and `run` must not change
 * it. Tear-down is closing the scopes.
 *
 * To load kernels, `setup` and `prepare` are first called on a state that is thrown away. With
 * TRAIT_KEEPS_INPUTS only `prepare` is: its memory is freed, and the state's bytes are restored. It
 * may then write to a buffer of `setup` only what it would write again. Static variables are never
 * restored.
 *
 * A step fails the case, on all ranks, if on any it returns non-zero or describes an error. With
 * error_skip, the case is skipped instead. A wrong result is no error: `judge` and `verify` reject
 * the outcome, and `verify` returns 0. Within a step, call trial_agree between anything that can
 * fail and the next collective. lib/trial.h has what the steps are given and fill in.
 */
#pragma once

#include "kernels/lib/trial.h"

struct workload {
    const char *name;
    const char *help;
    const char *size_unit;      /* what `size` counts, in the plural; NULL for "elements" */
    const char *run_name;       /* what one run is called, in the singular; NULL for "run" */
    const char *iteration_name; /* of a solver, in the singular; NULL for "sweep" */
    unsigned traits;
    const struct param *params; /* `size` and `dtype` among them */
    const struct variant *variants;
    const char *baseline; /* the variant that the others are compared with */
    bool bound_by_memory; /* its bytes pass through memory, so the bandwidth ceiling applies */
    bool accumulates;     /* a run adds to an output that `reset` clears */
    size_t problem_size, state_size;

    /* Optional and quick: marks settings that others make unused, or refuses their combination. */
    int (*resolve)(struct settings *settings, struct error *error);
    /* Optional: reads the input files, before anything runs. On one rank, without MPI. */
    int (*check_inputs)(const struct settings *settings, struct error *error);
    /* On the rank that ran check_inputs. */
    struct footprint (*footprint)(const struct settings *settings);

    /* Optional, for `plan`: without MPI. A split that cannot be made gives ERROR_SKIPPED. */
    int (*describe_split)(const struct settings *settings, struct split_facts *split,
                          struct error *error);

    int (*make_problem)(struct trial *trial); /* optional */
    int (*setup)(struct trial *trial);
    int (*verify)(struct trial *trial, struct outcome *outcome);
    void (*reset)(struct trial *trial); /* optional */

    /* Compares the outputs of the last run with the reference. Without it, the buffers that `setup`
     * watches must have the same bits after every run. */
    void (*judge)(struct trial *trial, struct outcome *outcome);
    const struct probes *probes; /* optional, with a `judge`: see lib/checks.h */

    const struct plugin_code *code; /* of a plug-in's workload */
};

/* Every workload, then NULL. Loading a plug-in replaces the list. */
extern const struct workload *const *workloads;

/* The workload whose `tuned` and `cpu` variants, at their defaults, give the bandwidth ceiling. */
extern const struct workload *const ceiling_workload;

static inline void trial_reset(struct trial *trial)
{
    if (trial->settings->workload->reset)
        trial->settings->workload->reset(trial);
}

static inline const char *workload_iteration_name(const struct workload *workload)
{
    return workload->iteration_name ? workload->iteration_name : "sweep";
}

static inline unsigned settings_traits(const struct settings *settings)
{
    return settings->workload->traits | settings->variant->traits;
}
