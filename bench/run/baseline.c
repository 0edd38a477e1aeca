#include "bench/run/baseline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"

static const char *const CONDITIONS[] = {"timer", "cache", "comm"};
static const char STAND_IN[] = "cpu";

enum { ANY = -1 };

/* An ok case, as far as a comparison goes. */
struct yardstick {
    const char *variant;
    int conditions[COUNT_OF(CONDITIONS)]; /* ANY where one means nothing to the case */
    double time;
};

static struct yardstick yardstick_of(const struct settings *settings,
                                     const struct standing *standing)
{
    struct yardstick yardstick = {settings->variant->name};
    for (size_t i = 0; i < COUNT_OF(CONDITIONS); i++) {
        const struct setting *setting = setting_find(settings, CONDITIONS[i]);
        yardstick.conditions[i] = setting->unused ? ANY : setting->word;
    }
    yardstick.time =
        isnan(standing->us_per_iteration) ? standing->median_us : standing->us_per_iteration;
    return yardstick;
}

static bool same_conditions(const struct yardstick *a, const struct yardstick *b)
{
    for (size_t i = 0; i < COUNT_OF(CONDITIONS); i++)
        if (a->conditions[i] != ANY && b->conditions[i] != ANY &&
            a->conditions[i] != b->conditions[i])
            return false;
    return true;
}

static bool get_if_same_problem(const struct plan *plan, size_t index,
                                const struct plan_case *planned, struct plan_case *other)
{
    if (index >= plan->count)
        return false;
    plan_get(plan, index, other);
    return strcmp(other->benchmark, planned->benchmark) == 0 &&
           settings_same_problem(&other->settings, &planned->settings);
}

static void gather_yardsticks(struct baselines *baselines, size_t index,
                              const struct plan_case *planned)
{
    struct plan_case other;
    while (index > 0 && get_if_same_problem(baselines->plan, index - 1, planned, &other))
        index--;
    baselines->begin = index;
    baselines->count = 0;
    for (; get_if_same_problem(baselines->plan, index, planned, &other); index++) {
        const struct standing *standing = &baselines->ledger->cases[index];
        const char *variant = other.settings.variant->name;
        if (!standing_is(standing, STATUS_OK) ||
            (strcmp(variant, other.settings.workload->baseline) != 0 &&
             strcmp(variant, STAND_IN) != 0))
            continue;
        baselines->yardsticks = must(
            reallocarray(baselines->yardsticks, baselines->count + 1, sizeof(struct yardstick)));
        baselines->yardsticks[baselines->count++] = yardstick_of(&other.settings, standing);
    }
    baselines->end = index;
}

/* NaN if the variant has no case to compare with. */
static double best_time(const struct baselines *baselines, const char *variant,
                        const struct yardstick *own)
{
    double best = NAN;
    for (size_t i = 0; i < baselines->count; i++) {
        const struct yardstick *yardstick = &baselines->yardsticks[i];
        if (strcmp(yardstick->variant, variant) == 0 && same_conditions(yardstick, own))
            best = fmin(best, yardstick->time);
    }
    return best;
}

struct comparison baselines_compare(struct baselines *baselines, size_t index)
{
    struct plan_case planned;
    plan_get(baselines->plan, index, &planned);
    if (index < baselines->begin || index >= baselines->end)
        gather_yardsticks(baselines, index, &planned);
    const struct yardstick own = yardstick_of(&planned.settings, &baselines->ledger->cases[index]);
    const char *const candidates[] = {planned.settings.workload->baseline, STAND_IN};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        const double time = best_time(baselines, candidates[i], &own);
        if (!isnan(time))
            return (struct comparison){candidates[i], time / own.time};
    }
    return (struct comparison){0};
}

void baselines_free(struct baselines *baselines)
{
    free(baselines->yardsticks);
}
