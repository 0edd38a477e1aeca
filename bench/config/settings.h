/* The parameters that every workload has, and the names that a config can use. */
#pragma once

#include "bench/config/pool.h"
#include "bench/config/value.h"
#include "kernels/workload.h"

#define EACH_CACHE(X) X(CACHE_COLD, "cold") X(CACHE_HOT, "hot")
enum cache { EACH_CACHE(AS_ENUMERATOR) };

#define EACH_TIMER(X)                                                                              \
    X(TIMER_AUTO, "auto") X(TIMER_EVENTS, "events") X(TIMER_WALL, "wall") X(TIMER_BATCH, "batch")
enum timer_kind { EACH_TIMER(AS_ENUMERATOR) };

#define EACH_TELEMETRY(X)                                                                          \
    X(TELEMETRY_OFF, "off") X(TELEMETRY_ON, "on") X(TELEMETRY_ENERGY, "energy")
enum telemetry_level { EACH_TELEMETRY(AS_ENUMERATOR) };

extern const struct param common_params[];

/* NULL if the table has none of that name. */
const struct param *param_find(const struct param *table, const char *name);

/* Among the workload's own and the common ones; NULL if it has none of that name. */
const struct param *workload_param(const struct workload *workload, const char *name);

/* Each list ends with NULL. */
const char *const *workload_names(struct scope *pool);
const char *const *variant_names(struct scope *pool, const struct workload *workload);

/* Every parameter of the workload at its default, with no variant, and `all` and `auto` open. */
void settings_defaults(struct settings *settings, const struct workload *workload);

bool param_applies(const struct param *param, const struct workload *workload,
                   const struct variant *variant);

/* Why the case's variant cannot run it, or NULL. */
const char *settings_unsupported(const struct settings *settings);

/* A call only queues work for the GPU, unless its transport waits. */
static inline bool traits_only_queue(unsigned traits)
{
    return (traits & (TRAIT_GPU | TRAIT_WAITS_FOR_HOST)) == TRAIT_GPU;
}

/* `timer: events` is for one rank, where a workload of the network has nothing to time. */
static inline bool traits_allow_events(unsigned traits)
{
    return traits_only_queue(traits) && !(traits & TRAIT_NETWORK_ONLY);
}

/* The key that gives `size` in bytes, or NULL if the workload has none. */
const struct setting *settings_size_in_bytes(const struct settings *settings);

void settings_set_count(struct settings *settings, const char *name, int64_t count);

/* One problem, or one that is only spread over another number of ranks. */
bool settings_same_answer(const struct settings *a, const struct settings *b);

/* A variant's case with every parameter at its default, on `ranks` ranks and the wall clock. */
void settings_init(struct settings *settings, const struct workload *workload,
                   const struct variant *variant, int ranks);

/* Whether two cases have one workload and agree in every setting of ROLE_PROBLEM, and in how it is
 * split. */
bool settings_same_problem(const struct settings *a, const struct settings *b);

/* As the CSV has it: a file without its folder, and empty if unused, but for `comm` and `scaling`,
 * which then read `mpi` and `strong`. Returns `text`. */
const char *setting_format(const struct setting *setting, char text[SETTING_TEXT_SIZE]);
