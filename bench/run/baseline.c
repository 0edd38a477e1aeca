#include "bench/run/baseline.h"

#include <math.h>
#include <string.h>

static const char *const CONDITIONS[] = {"timer", "cache", "comm"};

static bool same_conditions(const struct settings *a, const struct settings *b)
{
    for (size_t i = 0; i < COUNT_OF(CONDITIONS); i++) {
        const struct setting *of_a = setting_find(a, CONDITIONS[i]);
        const struct setting *of_b = setting_find(b, CONDITIONS[i]);
        if (!of_a->unused && !of_b->unused && of_a->word != of_b->word)
            return false;
    }
    return true;
}

static double time_of(const struct standing *standing)
{
    return isnan(standing->us_per_iteration) ? standing->median_us : standing->us_per_iteration;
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

/* NaN if the variant has no case to compare with. */
static double best_time(const struct plan *plan, const struct ledger *ledger, size_t index,
                        const struct plan_case *planned, const char *variant)
{
    struct plan_case other;
    double best = NAN;
    while (index > 0 && get_if_same_problem(plan, index - 1, planned, &other))
        index--;
    for (; get_if_same_problem(plan, index, planned, &other); index++) {
        const struct standing *standing = &ledger->cases[index];
        if (standing->finished && standing->status == STATUS_OK &&
            strcmp(other.settings.variant->name, variant) == 0 &&
            same_conditions(&other.settings, &planned->settings))
            best = fmin(best, time_of(standing));
    }
    return best;
}

struct comparison baseline_compare(const struct plan *plan, const struct ledger *ledger,
                                   size_t index)
{
    struct plan_case planned;
    plan_get(plan, index, &planned);
    const char *const candidates[] = {planned.settings.workload->baseline, "cpu"};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        const double time = best_time(plan, ledger, index, &planned, candidates[i]);
        if (!isnan(time))
            return (struct comparison){candidates[i], time / time_of(&ledger->cases[index])};
    }
    return (struct comparison){0};
}
