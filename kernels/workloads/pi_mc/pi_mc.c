/* pi-mc: pi from the share of random points in the unit square that fall within the circle. */
#include <omp.h>

#include "kernels/lib/range_sum.h"
#include "kernels/workload.h"
#include "kernels/workloads/pi_mc/kernels.h"

enum { PARALLEL_COUNTERS = 4096 };

static void mc_cpu(struct range_sum_task *task)
{
    const struct span points = task->part, counters = mc_counters(points);
    const struct philox_keys keys = philox_schedule(task->seed);
    int64_t hits = 0;
#pragma omp parallel for simd schedule(static) reduction(+ : hits) if (parallel : counters.count > PARALLEL_COUNTERS)
    for (int64_t counter = counters.first; counter < counters.first + counters.count; counter++)
        hits += mc_hits(&keys, counter, points);
    *(int64_t *)task->sum = hits;
}

/* A right estimate lies further from pi about twice in a billion. */
static const double MAX_STANDARD_ERRORS = 6;
/* With more points than this for each thread, the host recounts a window at each rank's end. */
enum { MAX_RECOUNTED = 1 << 29, WINDOW_POINTS = 1 << 24 };

struct recount {
    bool is_done;
    struct span points;
    int64_t hits;
};

static int setup(struct trial *trial)
{
    return range_sum_setup(trial, DTYPE_I64);
}

static int prepare_textbook(struct trial *trial)
{
    return range_sum_use(trial, mc_textbook);
}

static int prepare_strategy(struct trial *trial)
{
    return range_sum_use_strategy(trial, mc_strategy,
                                  mc_counters(((struct range_sum *)trial->state)->task.part).count);
}

static int prepare_tuned(struct trial *trial)
{
    return range_sum_use(trial, mc_tuned);
}

static int prepare_cpu(struct trial *trial)
{
    return range_sum_use(trial, mc_cpu);
}

/* With its own loop and circle test: only the generator, which has published answers, is shared. */
static int64_t count_on_host(uint64_t seed, struct span points)
{
    const struct philox_keys keys = philox_schedule(seed);
    int64_t hits = 0;
#pragma omp parallel for schedule(static) reduction(+ : hits)
    for (int64_t counter = points.first / 2; counter <= span_end(points) / 2; counter++) {
        const struct philox pair =
            philox_encrypt((struct philox){{(uint32_t)counter, (uint32_t)(counter >> 32)}}, &keys);
        for (int64_t half = 0; half < 2; half++) {
            const float x = (float)pair.word[2 * half] * 0x1p-32F;
            const float y = (float)pair.word[2 * half + 1] * 0x1p-32F;
            hits += span_holds(points, 2 * counter + half) & (x * x + y * y < 1);
        }
    }
    return hits;
}

static const struct recount *recount_once(struct trial *trial)
{
    struct recount *recount = trial->problem;
    const struct span part = ((const struct range_sum *)trial->state)->task.part;
    if (!recount->is_done) {
        const bool too_many =
            team_any(trial->team, part.count / omp_get_max_threads() > MAX_RECOUNTED);
        recount->points =
            too_many ? (struct span){span_end(part) - WINDOW_POINTS, WINDOW_POINTS} : part;
        recount->hits = count_on_host(trial->seed, recount->points);
        recount->is_done = true;
    }
    return recount;
}

static void check_count(struct trial *trial, struct outcome *outcome, struct range_sums hits)
{
    struct range_sum *sum = trial->state;
    int64_t own = sum->task.part.count;
    if (trial->gpu && sum->launcher == mc_textbook) {
        sum->launcher = mc_textbook_count_all;
        hits = range_sum_rerun(trial);
    } else {
        const struct recount *recount = recount_once(trial);
        own = recount->hits;
        if (recount->points.count < sum->task.part.count) {
            sum->task.part = recount->points;
            hits = range_sum_rerun(trial);
        }
    }
    outcome_require_total(outcome, trial, "the count of points",
                          deviation_of(hits.total, (double)team_count(trial->team, own), 0, 0),
                          deviation_of(hits.own, (double)own, 0, 0));
}

static struct deviation distance_from_pi(double estimate, int64_t points)
{
    if (points == 0)
        return (struct deviation){0};
    return deviation_of(estimate, M_PI,
                        MAX_STANDARD_ERRORS * sqrt(M_PI * (4 - M_PI) / (double)points), 0);
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    const struct range_sum_task *task = &((const struct range_sum *)trial->state)->task;
    const struct range_sums hits = range_sum_rerun(trial);
    const double size = (double)task->size;
    outcome->global_size = task->size;
    outcome->flops = 3 * size;
    outcome->value = 4 * hits.total / size;
    outcome->own_value = task->part.count ? 4 * hits.own / (double)task->part.count : NAN;
    outcome->standard_error = sqrt(outcome->value * (4 - outcome->value) / size);
    const struct deviation total = distance_from_pi(outcome->value, task->size);
    const struct deviation own = distance_from_pi(outcome->own_value, task->part.count);
    outcome->error = team_max(trial->team, total.error);
    outcome->error_bound = total.bound;
    check_count(trial, outcome, hits);
    outcome_require_total(outcome, trial, "the estimate", total, own);
    return error_status(trial->error);
}

const struct workload pi_mc_workload = {
    .name = "pi-mc",
    .help = "pi by Monte Carlo: a count bound by the random numbers",
    .size_unit = "points",
    .traits = TRAIT_COMMUNICATES | TRAIT_COMPUTE_BOUND,
    .params =
        (const struct param[]){
            SIZE_PARAM("2^22", "points"), DTYPE_PARAM("f64"), STRATEGY_PARAMS("f64"), {0}},
    .variants =
        (const struct variant[]){
            {"textbook", "a cuRAND state for each point, and an atomic for each hit",
             TRAIT_GPU | TRAIT_KEEPS_INPUTS, prepare_textbook, range_sum_run},
            STRATEGY_VARIANTS(prepare_strategy, range_sum_run),
            {"tuned", "Philox with its constant rounds hoisted",
             TRAIT_GPU | TRAIT_TUNED | TRAIT_KEEPS_INPUTS, prepare_tuned, range_sum_run},
            {"cpu", "OpenMP, vectorised", TRAIT_KEEPS_INPUTS, prepare_cpu, range_sum_run},
            {0},
        },
    .baseline = "textbook",
    .problem_size = sizeof(struct recount),
    .state_size = sizeof(struct range_sum),
    .resolve = range_sum_resolve,
    .footprint = range_sum_footprint,
    .setup = setup,
    .verify = verify,
};
