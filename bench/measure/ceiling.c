#include "bench/measure/ceiling.h"

#include <math.h>
#include <stdlib.h>

#include "bench/config/settings.h"
#include "bench/exit.h"
#include "bench/text/warning.h"

/* It reads this many times the last-level cache, and at least a size that hides a launch. */
enum { CEILING_CACHE_MULTIPLE = 4, CEILING_GPU_BYTES = 1 << 30, CEILING_CPU_BYTES = 1 << 26 };
static const double CEILING_SECONDS = 0.1;

void ceilings_open(struct ceilings *ceilings, struct runner *runner)
{
    const char *no_peak = getenv("RANKBENCH_NO_PEAK");
    ceilings->is_off = team_any(&runner->job->team, no_peak && *no_peak);
    ceilings->runner = runner;
    ceilings->gb_per_s =
        must(calloc((size_t)runner->job->team.size + 1, sizeof *ceilings->gb_per_s));
}

void ceilings_close(struct ceilings *ceilings)
{
    free(ceilings->gb_per_s);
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
    const int64_t bytes = ceiling_bytes(runner->job, on_gpu, ranks);
    setting_edit(&settings, "size")->count = bytes / (int64_t)dtype_size(settings_dtype(&settings));
    setting_edit(&settings, "max_seconds")->real = CEILING_SECONDS;
    setting_edit(&settings, "min_samples")->count = 5;
    if (on_gpu && ranks == 1)
        setting_edit(&settings, "timer")->word = TIMER_EVENTS;
    setting_edit(&settings, "cache")->word = on_gpu ? CACHE_COLD : CACHE_HOT;

    struct measurement measured;
    runner_run(runner, &settings, &measured);
    if (measured.outcome.status != STATUS_OK || measured.stopped)
        return NAN;
    if (measured.preempted && runner->job->team.rank == 0)
        print_warning("threads were preempted while the peak bandwidth was measured, so shares of "
                      "the peak are too high");
    return measured.outcome.bytes / measured.summary.median_us / 1e3;
}

double ceilings_get(struct ceilings *ceilings, const struct settings *settings)
{
    const struct team *job = &ceilings->runner->job->team;
    const bool on_gpu = settings_traits(settings) & TRAIT_GPU;
    const int64_t ranks = setting_count(settings, "ranks");
    if (ceilings->is_off || !settings->workload->bound_by_memory || ranks > job->size)
        return NAN;
    double *ceiling = &ceilings->gb_per_s[ranks][on_gpu];
    if (team_any(job, *ceiling == 0))
        *ceiling = measure_ceiling(ceilings->runner, on_gpu, (int)ranks);
    return *ceiling;
}
