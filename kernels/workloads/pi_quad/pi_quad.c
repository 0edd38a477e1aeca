/* pi-quad: the midpoint rule for the integral of 4 / (1 + x^2) over [0, 1]. */
#include "kernels/lib/double_double.h"
#include "kernels/lib/range_sum.h"
#include "kernels/workload.h"
#include "kernels/workloads/pi_quad/kernels.h"

static void quad_cpu(struct range_sum_task *task)
{
    const double h = 1 / (double)task->size;
    const struct span part = task->part;
    double sum = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum) if (part.count > QUAD_RUN)
    for (int64_t first = part.first; first < span_end(part); first += QUAD_RUN) {
        const int count = (int)min_i64(QUAD_RUN, span_end(part) - first);
        double run = 0;
#pragma omp simd reduction(+ : run)
        for (int i = 0; i < count; i++)
            run += quad_height((double)first + i, h);
        sum += run;
    }
    *(double *)task->sum = sum;
}

enum {
    TEXTBOOK_BLOCKS = 64,
    TEXTBOOK_BLOCK_SIZE = 512,
    SERIES_FROM = 1000,      /* intervals from which the series' next term is below rounding */
    ROUNDINGS_IN_TERM = 128, /* a tuned fraction's, which are the most */
};

static int setup(struct trial *trial)
{
    return range_sum_setup(trial, DTYPE_F64);
}

static int prepare_strategy(struct trial *trial)
{
    return range_sum_use_strategy(trial, quad_strategy,
                                  ((struct range_sum *)trial->state)->task.part.count);
}

static int prepare_textbook(struct trial *trial)
{
    struct range_sum *sum = trial->state;
    sum->task.strategy = (struct strategy){
        STRATEGY_SHARED, TEXTBOOK_BLOCK_SIZE, TEXTBOOK_BLOCKS, DTYPE_F64,
        scope_alloc(trial->scope, gpu_current(), TEXTBOOK_BLOCKS, sizeof(double))};
    return range_sum_use(trial, quad_strategy);
}

static int prepare_tuned(struct trial *trial)
{
    return range_sum_use(trial, quad_tuned);
}

static int prepare_cpu(struct trial *trial)
{
    return range_sum_use(trial, quad_cpu);
}

/* Of the intervals left of x: the integral, and two terms of the Euler-Maclaurin series. */
static double series_up_to(double x, double n)
{
    const double q = 1 + x * x;
    const double first_derivative = -8 * x / (q * q);
    const double third_derivative = 96 * x * (1 - x * x) / (q * q * q * q);
    return 4 * atan(x) - first_derivative / (24 * n * n) +
           7 * third_derivative / (5760 * n * n * n * n);
}

/* What a part of the intervals adds to the estimate. */
static double exact_estimate(struct span part, int64_t intervals)
{
    const double n = (double)intervals;
    if (intervals >= SERIES_FROM)
        return series_up_to((double)span_end(part) / n, n) -
               series_up_to((double)part.first / n, n);
    struct double_double sum = {0};
    for (int64_t i = 2 * part.first + 1; i < 2 * span_end(part); i += 2)
        sum = dd_add(sum, 16 * n / (4 * n * n + (double)(i * i)));
    return dd_value(sum);
}

static void judge(struct trial *trial, struct outcome *outcome)
{
    const struct range_sum_task *task = &((const struct range_sum *)trial->state)->task;
    const struct range_sums sums = range_sum_read(trial);
    const double size = (double)task->size;
    outcome->value = sums.total / size;
    outcome->own_value = sums.own / size;
    const double error =
        fabs(outcome->value - exact_estimate((struct span){0, task->size}, task->size));
    const double own_error = fabs(outcome->own_value - exact_estimate(task->part, task->size));
    outcome->error = team_max(trial->team, error);

    const struct sum_depth depth = task->strategy.blocks
                                       ? strategy_depth(&task->strategy, task->part.count)
                                       : (struct sum_depth){QUAD_RUN, task->part.count / QUAD_RUN};
    const int64_t additions = min_i64(depth.in_thread + depth.across_threads, task->part.count);
    outcome->error_bound =
        team_max(trial->team,
                 deviation_bound(DTYPE_F64, additions + ROUNDINGS_IN_TERM + trial->team->size, 4));
    outcome_require_total(outcome, trial, "the estimate",
                          (struct deviation){error, outcome->error_bound},
                          (struct deviation){own_error, outcome->error_bound});
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    range_sum_rerun(trial);
    judge(trial, outcome);
    outcome->global_size = settings_global_size(trial->settings);
    outcome->flops = 6 * (double)outcome->global_size;
    return error_status(trial->error);
}

const struct workload pi_quad_workload = {
    .name = "pi-quad",
    .help = "pi by the midpoint rule: a reduction bound by arithmetic",
    .size_unit = "intervals",
    .traits = TRAIT_COMMUNICATES | TRAIT_COMPUTE_BOUND,
    .params =
        (const struct param[]){
            SIZE_PARAM("2^26", "intervals"), DTYPE_PARAM("f64"), STRATEGY_PARAMS("f64"), {0}},
    .variants =
        (const struct variant[]){
            {"textbook", "64 blocks of 512 threads, a tree and a second kernel",
             TRAIT_GPU | TRAIT_KEEPS_INPUTS, prepare_textbook, range_sum_run},
            STRATEGY_VARIANTS(prepare_strategy, range_sum_run),
            {"tuned", "32 intervals over one division",
             TRAIT_GPU | TRAIT_TUNED | TRAIT_KEEPS_INPUTS, prepare_tuned, range_sum_run},
            {"cpu", "OpenMP, vectorised", TRAIT_KEEPS_INPUTS, prepare_cpu, range_sum_run},
            {0},
        },
    .baseline = "textbook",
    .state_size = sizeof(struct range_sum),
    .resolve = range_sum_resolve,
    .footprint = range_sum_footprint,
    .setup = setup,
    .verify = verify,
    .judge = judge,
};
