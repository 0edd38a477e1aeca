#include "bench/predict/targets.h"

#include <math.h>

#include "bench/config/identity.h"

static int ranks_of(const struct settings *settings)
{
    return (int)setting_count(settings, "ranks");
}

static int node_capacity(const struct job *job, const struct settings *base)
{
    const struct rank_place *place = &job->places[0];
    return settings_traits(base) & TRAIT_GPU ? place->node_gpus
                                             : place->node_cores / place->threads;
}

int fullest_node_ranks(const struct job *job, int ranks)
{
    int most = 0;
    for (int rank = 0, first = 0; rank < ranks; rank++) {
        if (job->places[rank].node != job->places[first].node)
            first = rank;
        most = (int)max_i64(most, rank - first + 1);
    }
    return most;
}

int target_node_ranks(const struct job *job, const struct settings *base, int ranks)
{
    const int fullest = fullest_node_ranks(job, ranks_of(base));
    return fullest < ranks_of(base)
               ? fullest
               : (int)max_i64(fullest, min_i64(ranks, node_capacity(job, base)));
}

bool target_outgrows_node(const struct job *job, const struct settings *base, int ranks)
{
    return ranks > ranks_of(base) &&
           ranks > min_i64(target_node_ranks(job, base, ranks), MAX_NODE_RANKS);
}

int target_check(const struct job *job, const struct settings *base, int ranks,
                 struct error *why_not)
{
    const struct job_extent extent = job_extent(job, ranks_of(base));
    const bool on_gpu = settings_traits(base) & TRAIT_GPU;
    const int node_holds = node_capacity(job, base);
    if (settings_traits(base) & TRAIT_OWN_MESSAGES)
        return error_skip(why_not, "its plug-in sends messages of its own, which are not modelled");
    if (on_gpu && extent.shared_gpu)
        return error_skip(why_not, "its ranks shared a GPU; give each rank its own");
    if (extent.shared_cores)
        return error_skip(why_not, "its ranks shared cores; give each rank its own");
    if (!(settings_traits(base) & TRAIT_COMMUNICATES))
        return 0;
    if (on_gpu && setting_word(base, "comm") == RB_TRANSPORT_IPC &&
        target_outgrows_node(job, base, ranks))
        return error_skip(why_not,
                          "CUDA IPC works within one node, and the target has more ranks than "
                          "that holds; " IPC_REMEDY);
    if (ranks_of(base) == 1)
        return error_skip(why_not, "one rank sends no message; run it on two or more");
    if (extent.nodes == 1 && ranks > max_i64(node_holds, ranks_of(base)))
        return error_skip(why_not,
                          "it ran on one node, which holds %d such rank%s, so the network between "
                          "nodes is unknown; run it on two or more nodes",
                          node_holds, node_holds == 1 ? "" : "s");
    return 0;
}

static bool allows_any(const struct job *job, const struct settings *base,
                       const struct rank_counts *counts)
{
    bool allows = false;
    for (int i = 0; i < counts->count; i++)
        allows |= !target_check(job, base, counts->values[i], &(struct error){0});
    return allows;
}

/* Alike for cases that differ only in their ranks. */
static const void **curve_of(struct map *curves, struct plan_case planned)
{
    struct settings defaults;
    settings_defaults(&defaults, planned.settings.workload);
    settings_set_count(&planned.settings, "ranks", 0);
    identity_format(planned.benchmark, &planned.settings, &defaults, planned.id);
    return map_slot(curves, planned.id);
}

/* Each succeeded case takes its curve, unless one with more ranks has it. */
static struct map *find_base_cases(struct scope *pool, const struct record *record)
{
    struct map *curves = map_new(pool);
    for (size_t i = 0; i < record->cases.count; i++) {
        struct plan_case planned, known;
        plan_get(record->plan, i, &planned);
        if (!case_succeeded(&record->cases.states[i]) || !target_shares_work(&planned.settings))
            continue;
        const void **base = curve_of(curves, planned);
        if (*base)
            plan_get(record->plan,
                     (size_t)((const struct case_state *)*base - record->cases.states), &known);
        if (!*base || ranks_of(&known.settings) < ranks_of(&planned.settings))
            *base = &record->cases.states[i];
    }
    return curves;
}

struct target_list targets_list(struct scope *pool, const struct record *record,
                                const struct rank_counts *counts)
{
    struct map *curves = find_base_cases(pool, record);
    struct target_list list = {0};
    for (size_t i = 0; i < record->cases.count; i++) {
        const struct case_state *state = &record->cases.states[i];
        struct plan_case base;
        plan_get(record->plan, i, &base);
        if (*curve_of(curves, base) != state)
            continue;
        struct target target = {(int64_t)i, ranks_of(&base.settings),
                                (int64_t)fmax(state->iterations, 0)};
        /* The self-test comes first, since no other target is of use without it. */
        if (allows_any(record->job, &base.settings, counts))
            POOL_APPEND(pool, list.items, list.count, target);
        for (int j = 0; j < counts->count; j++) {
            target.ranks = counts->values[j];
            POOL_APPEND(pool, list.items, list.count, target);
        }
    }
    return list;
}
