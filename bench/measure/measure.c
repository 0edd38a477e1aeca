/* Measures cases, and the bandwidth ceiling that their rates are held against. */
#include "bench/measure/measure.h"

#include <math.h>
#include <stdlib.h>

#include "bench/config/plan.h"
#include "bench/exit.h"
#include "bench/measure/runner.h"

/* The ceiling reads this many times the last-level cache, and at least a size that hides a launch.
 */
enum { CEILING_CACHE_MULTIPLE = 4, CEILING_GPU_BYTES = 1 << 30, CEILING_CPU_BYTES = 1 << 26 };
static const double CEILING_SECONDS = 0.1;

struct meter {
    struct runner runner;
    double (*ceilings)[2]; /* GB/s by rank count, on the CPU and the GPU; 0 until measured */
};

struct meter *meter_open(const struct job *job, bool (*stop_requested)(void))
{
    struct meter *meter = must(malloc(sizeof *meter));
    runner_open(&meter->runner, job, stop_requested);
    meter->ceilings = must(calloc((size_t)job->team.size + 1, sizeof *meter->ceilings));
    return meter;
}

void meter_close(struct meter *meter)
{
    runner_close(&meter->runner);
    free(meter->ceilings);
    free(meter);
}

const char *meter_trouble(const struct meter *meter)
{
    return meter->runner.error.text;
}

struct measurement measurement_without_run(enum status status, const char *reason)
{
    struct measurement measurement = {
        .outcome = {status, .value = NAN, .own_value = NAN, .error = NAN, .error_bound = NAN,
                    .standard_error = NAN, .global_size = -1, .rows = -1, .nnz = -1,
                    .iterations = -1, .residual = NAN, .bytes = NAN, .flops = NAN},
        .summary = {NAN, NAN, NAN, NAN, NAN},
        .setup_us = NAN,
        .comm_us = NAN,
        .peak_gb_per_s = NAN,
    };
    snprintf(measurement.outcome.reason, sizeof measurement.outcome.reason, "%s", reason);
    return measurement;
}

static int64_t ceiling_bytes(const struct job *job, bool on_gpu, int ranks)
{
    const struct job_extent extent = job_extent(job, ranks);
    const struct rank_place *place = &job->places[0];
    if (on_gpu)
        return extent.gpus *
               max_i64(CEILING_GPU_BYTES, CEILING_CACHE_MULTIPLE * place->gpu.l2_bytes);
    /* Ranks that share cores share their caches too. */
    const int64_t caches = place->cache_bytes * (extent.shared_cores ? extent.nodes : ranks);
    return max_i64((int64_t)extent.nodes * CEILING_CPU_BYTES, CEILING_CACHE_MULTIPLE * caches);
}

/* NaN if it cannot be measured. */
static double measure_ceiling(struct runner *runner, bool on_gpu, int ranks)
{
    const struct variant *variant = ceiling_workload->variants;
    while (on_gpu != ((variant->traits & TRAIT_GPU) != 0))
        variant++;
    struct settings settings;
    settings_init(&settings, ceiling_workload, variant, ranks);
    setting_edit(&settings, "size")->count =
        ceiling_bytes(runner->job, on_gpu, ranks) / (int64_t)dtype_size(settings_dtype(&settings));
    setting_edit(&settings, "max_seconds")->real = CEILING_SECONDS;
    setting_edit(&settings, "min_samples")->count = 5;
    if (on_gpu && ranks == 1)
        setting_choose(&settings, "timer", "events");
    setting_choose(&settings, "cache", on_gpu ? "cold" : "hot");

    struct measurement measured;
    runner_run(runner, &settings, &measured);
    if (measured.outcome.status != STATUS_OK || measured.stopped)
        return NAN;
    return measured.outcome.bytes / measured.summary.median_us / 1e3;
}

void meter_measure(struct meter *meter, const struct settings *settings,
                   struct measurement *measurement)
{
    const bool on_gpu = settings_traits(settings) & TRAIT_GPU;
    const int64_t ranks = setting_count(settings, "ranks");
    double peak = NAN;
    if (settings->workload->bound_by_memory && ranks <= meter->runner.job->team.size) {
        double *ceiling = &meter->ceilings[ranks][on_gpu];
        if (team_any(&meter->runner.job->team, *ceiling == 0))
            *ceiling = measure_ceiling(&meter->runner, on_gpu, (int)ranks);
        peak = *ceiling;
    }
    runner_run(&meter->runner, settings, measurement);
    if (measurement->sample_count > 0)
        measurement->peak_gb_per_s = peak;
}
