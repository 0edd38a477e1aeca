/* Takes one case through a workload's steps, on the ranks that it asks for. */
#pragma once

#include "bench/measure/memory_budget.h"
#include "bench/measure/sampler.h"
#include "kernels/lib/checks.h"

/* A run in which a few ranks work on parts of a case that may have more ranks than the job. */
struct partial_run {
    int ranks;
    /* Before each set-up. It must keep the trial from sending to parts that no rank has. */
    void (*begin)(struct partial_run *run, struct trial *trial);
    /* After the last set-up's samples, in place of the verification. */
    int (*finish)(struct partial_run *run, struct trial *trial, struct measurement *measurement);
};

/* A problem, kept for the next variant. */
struct kept_problem {
    bool is_valid;
    struct settings settings;
    struct scope scope;
    void *problem;
};

struct runner {
    const struct job *job;
    struct error error; /* of the running case, on this rank */
    struct memory_budget budget;
    struct sampler sampler;
    struct rank_result *ranks;
    int64_t setup_index;         /* within the running case */
    const char *range_name;      /* of the case that is profiled */
    struct partial_run *partial; /* while one runs */

    int team_size;
    struct team team; /* of the first team_size ranks; its comm is null on the others */

    struct kept_problem
        problems[1 + PROBE_RAGGED_CASES]; /* of the last case, and of its ragged cases */
    int ragged_number;                    /* from 1 while a ragged case runs, else 0 */
    char ragged_note[160];                /* then, what follows a reason; else empty */
};

/* `stop_requested` is asked between samples; a yes on any rank stops them all. */
void runner_open(struct runner *runner, const struct job *job, bool (*stop_requested)(void));
void runner_close(struct runner *runner);

/* Collective over the job. It fills in all but the ceiling, and skips a case that needs more ranks
 * or memory than there are. */
void runner_run(struct runner *runner, const struct settings *settings,
                struct measurement *measurement);

/* The same, but it runs the case once in a profiler's range, and gives only a status. */
void runner_profile(struct runner *runner, const struct settings *settings, const char *range_name,
                    struct measurement *measurement);

/* The same, but on the ranks of `partial`, and it verifies nothing. */
void runner_run_partial(struct runner *runner, const struct settings *settings,
                        struct partial_run *partial, struct measurement *measurement);

/* Collective. Takes a copy of a trial through the steps up to `prepare`, with a problem of its own.
 * All that the copy gets lasts as long as the trial's own state. */
int runner_set_up_copy(struct trial *copy);
