#include "bench/run/speedup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/config/pool.h"
#include "bench/config/value.h"
#include "bench/exit.h"

const char *const SPEEDUP_CONDITIONS[CONDITION_COUNT] = {"timer", "cache", "comm", "allreduce"};

/* The variant that stands in where the workload's baseline has no matching case. */
static const char FALLBACK[] = "cpu";

/* What one case can be to another, the best first. */
enum fit { FIT_BASELINE, FIT_BASELINE_BY_RATE, FIT_FALLBACK, FIT_NONE };

static bool is_baseline(const struct timing *timing)
{
    return strcmp(timing->variant, timing->baseline) == 0;
}

static int compare_benchmark_and_size(const struct timing *a, const struct timing *b)
{
    const int order = strcmp(a->benchmark, b->benchmark);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

/* 0 for rivals, which are the cases that may be compared. Rates compare at any size. */
static int compare_problems(const void *left, const void *right)
{
    const struct timing *a = *(struct timing *const *)left, *b = *(struct timing *const *)right;
    if (a->compute_bound != b->compute_bound)
        return a->compute_bound - b->compute_bound;
    const int order = strcmp(a->problem, b->problem);
    return order || a->compute_bound ? order : compare_benchmark_and_size(a, b);
}

static enum fit fit_of(const struct timing *rival, const struct timing *own)
{
    for (int i = 0; i < CONDITION_COUNT; i++)
        if (*rival->conditions[i] && *own->conditions[i] &&
            strcmp(rival->conditions[i], own->conditions[i]) != 0)
            return FIT_NONE;
    if (compare_benchmark_and_size(rival, own) != 0)
        return is_baseline(rival) ? FIT_BASELINE_BY_RATE : FIT_NONE;
    return is_baseline(rival) ? FIT_BASELINE : FIT_FALLBACK;
}

static double size_ratio(double a, double b)
{
    return a == b ? 1 : a / b;
}

/* Takes the best fit, then the nearest size, then the shortest time. */
static void choose(struct timing *own, struct timing *const *candidates, size_t count)
{
    const struct timing *best = NULL;
    enum fit best_fit = FIT_NONE;
    double best_gap = 0;
    for (size_t i = 0; i < count; i++) {
        const struct timing *rival = candidates[i];
        const enum fit fit = fit_of(rival, own);
        const double gap = size_ratio(fmax(rival->size, own->size), fmin(rival->size, own->size));
        if (fit < best_fit ||
            (best && fit == best_fit &&
             (gap < best_gap || (gap == best_gap && rival->time_us < best->time_us)))) {
            best = rival;
            best_fit = fit;
            best_gap = gap;
        }
    }
    /* A ratio between two tunings of one variant is no speed-up. */
    if (best && strcmp(best->variant, own->variant) != 0) {
        own->against = best;
        own->speedup = size_ratio(own->size, best->size) * best->time_us / own->time_us;
    }
}

void speedups_find(struct timing *timings, size_t count)
{
    struct timing **sorted = (struct timing **)must(calloc(count + 1, sizeof(struct timing *)));
    struct timing **candidates = (struct timing **)must(calloc(count + 1, sizeof(struct timing *)));
    size_t sorted_count = 0;
    for (size_t i = 0; i < count; i++)
        if (timings[i].variant)
            sorted[sorted_count++] = &timings[i];
    qsort((void *)sorted, sorted_count, sizeof(struct timing *), compare_problems);
    for (size_t begin = 0, end = 0; begin < sorted_count; begin = end) {
        size_t candidate_count = 0;
        for (; end < sorted_count &&
               compare_problems((void *)&sorted[begin], (void *)&sorted[end]) == 0;
             end++)
            if (is_baseline(sorted[end]) || strcmp(sorted[end]->variant, FALLBACK) == 0)
                candidates[candidate_count++] = sorted[end];
        for (size_t i = begin; i < end; i++)
            choose(sorted[i], candidates, candidate_count);
    }
    free((void *)candidates);
    free((void *)sorted);
}

/* Methods that need different numbers of iterations compare only by the whole solve. */
static double compared_time(const struct settings *settings, const struct case_state *state)
{
    const bool is_time_to_solution = settings_traits(settings) & TRAIT_ITERATIONS_VARY &&
                                     setting_count(settings, "check_every") > 0 &&
                                     setting_real(settings, "tolerance") > 0;
    return is_time_to_solution || isnan(state->us_per_iteration) ? state->median_us
                                                                 : state->us_per_iteration;
}

static struct timing timing_of(struct scope *pool, const struct plan_case *planned,
                               const struct case_state *state)
{
    const struct settings *settings = &planned->settings;
    struct timing timing = {planned->benchmark, settings->variant->name,
                            settings->workload->baseline,
                            .compute_bound = settings->workload->traits & TRAIT_COMPUTE_BOUND,
                            .time_us = compared_time(settings, state)};
    char *problem = NULL, text[SETTING_TEXT_SIZE];
    size_t length = 0;
    FILE *file = must(open_memstream(&problem, &length));
    fputs(settings->workload->name, file);
    for (int i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->values[i];
        if (strcmp(setting->param->name, "size") == 0 && setting->param->type == PARAM_COUNT)
            timing.size = (double)setting->count;
        else if (setting->param->role == ROLE_PROBLEM || setting->param->splits_problem)
            fprintf(file, "\n%s", setting->path ? setting->path : value_format(setting, text));
    }
    fclose(file);
    timing.problem = pool_own(pool, problem);
    for (int i = 0; i < CONDITION_COUNT; i++) {
        const struct setting *setting = setting_find(settings, SPEEDUP_CONDITIONS[i]);
        timing.conditions[i] = setting->unused ? "" : setting->param->words[setting->word];
    }
    return timing;
}

const struct timing *speedups_of_run(struct scope *pool, const struct plan *plan,
                                     const struct case_list *cases)
{
    struct timing *timings = pool_zeroed(pool, plan->count, sizeof *timings);
    for (size_t i = 0; i < plan->count; i++)
        if (case_is_sound(&cases->states[i])) {
            struct plan_case planned;
            plan_get(plan, i, &planned);
            timings[i] = timing_of(pool, &planned, &cases->states[i]);
        }
    speedups_find(timings, plan->count);
    return timings;
}
