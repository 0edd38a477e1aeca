/* Takes one case through a workload's steps, on the ranks that it asks for. */
#pragma once

#include "bench/measure/lockstep.h"
#include "bench/measure/memory_budget.h"
#include "bench/measure/sampler.h"
#include "bench/measure/tap.h"
#include "kernels/lib/checks.h"

/* The work of a few ranks of a case that has more than the job. */
struct share {
    int ranks;          /* that take the places of the case's ranks */
    int64_t iterations; /* of a solver */
    struct stand_in_counts stand_ins;
    struct call_log *log;    /* gets the calls of the rank with the most to send */
    struct waiting *waiting; /* gets what the case's ranks would wait for each other */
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
    int64_t setup_index;       /* within the running case */
    const char *range_name;    /* of the case that is profiled */
    const struct share *share; /* while one runs */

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

/* The same, but it times a share without communication, and verifies nothing. */
void runner_run_share(struct runner *runner, const struct settings *settings,
                      const struct share *share, struct measurement *measurement);
