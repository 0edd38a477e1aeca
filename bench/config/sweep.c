#include "bench/config/sweep.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "bench/config/bounds.h"
#include "bench/config/identity.h"
#include "bench/config/settings.h"
#include "bench/config/value.h"
#include "bench/step.h"

struct builder {
    const struct plan_options *options;
    struct sweep *sweep;
    struct map *ids; /* to the first point with each */
    struct error *error;
    /* Of the benchmark in hand: its cases with an allreduce that their transport has, or lacks. */
    size_t possible_pairs, impossible_pairs;
};

static bool is_method(const struct param *param)
{
    return param->role != ROLE_PROBLEM && !param->splits_problem;
}

/* How many values an axis brings to the product. */
static size_t crossed_count(const struct benchmark *benchmark, int axis)
{
    return benchmark->is_paired[axis] ? 1 : benchmark->axes[axis].count;
}

/* Counts are doubles until they have passed the limit. */
static double count_problems(const struct benchmark *benchmark)
{
    double count = (double)benchmark->pair_count;
    for (int i = 0; i < benchmark->defaults.count; i++)
        if (!is_method(benchmark->defaults.values[i].param))
            count *= (double)crossed_count(benchmark, i);
    return count;
}

static double count_methods(const struct benchmark *benchmark, size_t variant)
{
    double count = 1;
    for (int i = 0; i < benchmark->defaults.count; i++) {
        const struct param *param = benchmark->defaults.values[i].param;
        if (is_method(param) && param_applies(param, benchmark->defaults.workload,
                                              benchmark->variants[variant].variant))
            count *= (double)crossed_count(benchmark, i);
    }
    return count;
}

static int count_cases(const struct benchmark_list *benchmarks, size_t *total, struct error *error)
{
    double count = 0;
    for (size_t i = 0; i < benchmarks->count; i++) {
        const struct benchmark *benchmark = benchmarks->items[i];
        for (size_t variant = 0; variant < benchmark->variant_count; variant++)
            count += count_problems(benchmark) * count_methods(benchmark, variant);
        if (count > MAX_CASES)
            return error_set(error,
                             "%s: with '%s' the config has %.15g cases, past the limit of %d cases",
                             benchmark->origin, benchmark->name, count, MAX_CASES);
    }
    *total = (size_t)count;
    return 0;
}

static size_t pair_of(const struct sweep_point *point)
{
    return point->problem /
           ((size_t)count_problems(point->benchmark) / point->benchmark->pair_count);
}

/* The settings as the config has them. The last parameter changes fastest. */
static void pick_values(const struct sweep_point *point, struct settings *settings)
{
    const struct benchmark *benchmark = point->benchmark;
    *settings = benchmark->defaults;
    settings->variant = benchmark->variants[point->variant].variant;
    const size_t pair = pair_of(point);
    size_t problem = point->problem, method = point->method;
    for (int i = settings->count - 1; i >= 0; i--) {
        const struct axis *axis = &benchmark->axes[i];
        const struct param *param = settings->values[i].param;
        const bool applies = param_applies(param, settings->workload, settings->variant);
        size_t *rest = is_method(param) ? &method : &problem;
        if (applies)
            settings->values[i] =
                axis->values[benchmark->is_paired[i] ? pair : *rest % axis->count];
        if (applies || !is_method(param))
            *rest /= crossed_count(benchmark, i);
        settings->values[i].unused = !applies;
    }
}

static void resolve_timer(struct settings *settings, bool auto_is_wall)
{
    if (setting_word(settings, "timer") == TIMER_BATCH) {
        setting_edit(settings, "cache")->word = CACHE_HOT;
        return;
    }
    const bool allows_events =
        traits_allow_events(settings_traits(settings)) && setting_count(settings, "ranks") == 1;
    const bool wants_events = setting_word(settings, "timer") == TIMER_EVENTS ||
                              (setting_word(settings, "timer") == TIMER_AUTO && !auto_is_wall);
    setting_edit(settings, "timer")->word =
        allows_events && wants_events ? TIMER_EVENTS : TIMER_WALL;
}

/* The case then has the id and the columns of one that gave its size in elements. */
static int resolve_bytes(struct settings *settings, struct error *error)
{
    const struct setting *bytes = settings_size_in_bytes(settings);
    if (!bytes)
        return 0;
    const char *key = bytes->param->name;
    setting_edit(settings, key)->unused = true;
    if (bytes->word >= 0)
        return 0;
    char dtype[SETTING_TEXT_SIZE];
    value_format(setting_find(settings, "dtype"), dtype);
    const int64_t each = (int64_t)dtype_size(settings_dtype(settings));
    const int64_t most = each * (int64_t)setting_find(settings, "size")->param->max;
    if (bytes->count % each != 0)
        return error_set(error, "%s: %" PRId64 " is no multiple of %" PRId64 ", the size of an %s",
                         key, bytes->count, each, dtype);
    if (bytes->count > most)
        return error_set(error, "%s: %" PRId64 " passes the limit of %" PRId64 " for %s", key,
                         bytes->count, most, dtype);
    settings_set_count(settings, "size", bytes->count / each);
    return 0;
}

static int make_case(const struct sweep_point *point, int job_ranks, struct plan_case *result,
                     struct error *error)
{
    const struct benchmark *benchmark = point->benchmark;
    const struct workload *workload = benchmark->defaults.workload;
    struct settings *settings = &result->settings;
    pick_values(point, settings);
    if (setting_is(settings, "ranks", "all"))
        settings_set_count(settings, "ranks", job_ranks);
    resolve_timer(settings, point->auto_is_wall);
    if (resolve_bytes(settings, error) ||
        (workload->resolve && step_status("resolve", workload->resolve(settings, error), error)))
        return error_prefix(error, "%s: ", benchmark->origin);
    for (int i = 0; i < settings->count; i++)
        if (settings->values[i].unused) {
            settings->values[i] = benchmark->defaults.values[i];
            settings->values[i].unused = true;
        }
    result->benchmark = benchmark->name;
    result->origin = benchmark->origin;
    result->input_problem = settings_unsupported(settings);
    result->variant_named = benchmark->variants[point->variant].named;
    identity_format(benchmark->name, settings, &benchmark->defaults, result->id);
    return 0;
}

void sweep_get(const struct sweep *sweep, size_t index, struct plan_case *result)
{
    make_case(&sweep->points[index], sweep->job_ranks, result, &(struct error){0});
}

/* In a study, a rank count goes to the smallest job that holds it, or else to the largest, which
 * records it as skipped. `all` is a case of every job. */
static bool is_for_this_job(const struct plan_options *options, const struct sweep_point *point)
{
    if (options->study.count == 0)
        return true;
    struct settings settings;
    pick_values(point, &settings);
    if (setting_is(&settings, "ranks", "all"))
        return true;
    int64_t smallest = INT_MAX, largest = 0;
    for (int i = 0; i < options->study.count; i++) {
        largest = max_i64(largest, options->study.values[i]);
        if (options->study.values[i] >= setting_count(&settings, "ranks"))
            smallest = min_i64(smallest, options->study.values[i]);
    }
    return options->job_ranks == min_i64(smallest, largest);
}

/* Benchmarks of one name, or two pairs, may overlap if they ask the same of the case they share. */
static int check_repeat(const struct builder *builder, const struct sweep_point *earlier,
                        const struct plan_case *repeat)
{
    const bool is_same_entry = earlier->benchmark->origin == repeat->origin;
    if (is_same_entry && earlier->benchmark->pair_count == 1)
        return 0;
    struct plan_case first;
    if (make_case(earlier, builder->sweep->job_ranks, &first, builder->error))
        return -1;
    for (int i = 0; i < first.settings.count; i++) {
        const struct setting *setting = &first.settings.values[i];
        if (setting->param->role != ROLE_SAMPLING ||
            value_equal(setting, &repeat->settings.values[i]))
            continue;
        if (is_same_entry)
            return error_set(builder->error,
                             "%s: paired: two pairs are one case, but differ in %s; pair it with a "
                             "key that tells them apart",
                             repeat->origin, setting->param->name);
        return error_set(builder->error,
                         "%s: name: '%s' repeats a case of %s with another %s; give the two "
                         "benchmarks different names",
                         repeat->origin, repeat->benchmark, first.origin, setting->param->name);
    }
    return 0;
}

static bool is_chosen(const struct plan_options *options, const char *id)
{
    bool chosen = options->case_count == 0;
    for (int i = 0; i < options->case_count; i++)
        chosen |= strcmp(options->cases[i], id) == 0;
    return chosen;
}

static bool transport_has_algorithm(struct builder *builder, const struct settings *settings)
{
    if (setting_find(settings, "allreduce")->unused)
        return true;
    const bool has =
        transport_has((enum rb_transport)setting_word(settings, "comm"),
                      (enum rb_allreduce_algorithm)setting_word(settings, "allreduce"));
    builder->possible_pairs += has;
    builder->impossible_pairs += !has;
    return has;
}

static int add_point(struct builder *builder, const struct sweep_point *point)
{
    struct sweep *sweep = builder->sweep;
    struct plan_case made;
    if (!is_for_this_job(builder->options, point))
        return 0;
    if (make_case(point, sweep->job_ranks, &made, builder->error))
        return -1;
    if (!transport_has_algorithm(builder, &made.settings) || !is_chosen(builder->options, made.id))
        return 0;
    const void **earlier = map_slot(builder->ids, made.id);
    if (*earlier)
        return check_repeat(builder, *earlier, &made);
    sweep->points[sweep->count] = *point;
    *earlier = &sweep->points[sweep->count++];
    return 0;
}

static int add_benchmark(struct builder *builder, const struct benchmark *benchmark,
                         bool auto_is_wall)
{
    struct sweep_point point = {benchmark, .auto_is_wall = auto_is_wall};
    const double problems = count_problems(benchmark);
    builder->possible_pairs = builder->impossible_pairs = 0;
    for (point.problem = 0; point.problem < problems; point.problem++)
        for (point.variant = 0; point.variant < benchmark->variant_count; point.variant++) {
            const double methods = count_methods(benchmark, point.variant);
            for (point.method = 0; point.method < methods; point.method++)
                if (add_point(builder, &point))
                    return -1;
        }
    if (builder->impossible_pairs > 0 && builder->possible_pairs == 0)
        return error_set(builder->error,
                         "%s: allreduce: ring and tree need comm nccl, which leaves '%s' no sum to "
                         "run; add nccl to comm, or choose another algorithm",
                         benchmark->origin, benchmark->name);
    return 0;
}

static bool spans_ranks(const struct benchmark *benchmark, int job_ranks)
{
    const struct settings *defaults = &benchmark->defaults;
    const struct axis *ranks = &benchmark->axes[setting_find(defaults, "ranks") - defaults->values];
    for (size_t i = 0; i < ranks->count; i++)
        if ((ranks->values[i].word >= 0 ? job_ranks : ranks->values[i].count) > 1)
            return true;
    return false;
}

static const char *missing_case(const struct builder *builder)
{
    for (int i = 0; i < builder->options->case_count; i++)
        if (!*map_slot(builder->ids, builder->options->cases[i]))
            return builder->options->cases[i];
    return NULL;
}

/* In a study, `timer: auto` was the wall clock, and the id says so. */
static void find_chosen_cases(struct builder *builder, const struct benchmark_list *benchmarks)
{
    for (size_t i = 0; i < benchmarks->count && missing_case(builder); i++)
        add_benchmark(builder, benchmarks->items[i], true);
    if (missing_case(builder))
        error_set(
            builder->error,
            "--case: no case has the id %s on %d rank%s%s; give the run.yaml of its result as "
            "the config, and start as many ranks as that run had",
            missing_case(builder), builder->options->job_ranks,
            builder->options->job_ranks == 1 ? "" : "s",
            builder->options->has_gpu ? "" : " without a GPU");
}

int sweep_build(struct scope *pool, const struct benchmark_list *benchmarks,
                const struct plan_options *options, struct sweep *sweep, struct error *error)
{
    size_t max_cases = 0;
    if (count_cases(benchmarks, &max_cases, error))
        return -1;
    max_cases += (size_t)options->case_count;
    *sweep =
        (struct sweep){options->job_ranks, pool_zeroed(pool, max_cases, sizeof *sweep->points)};
    struct scope scratch = {.error = error};
    struct builder builder = {options, sweep, map_new(&scratch), error};
    struct map *spanning = map_new(&scratch); /* by name: a scaling curve has one timer */
    for (size_t i = 0; i < benchmarks->count; i++)
        if (options->study.count > 0 || spans_ranks(benchmarks->items[i], options->job_ranks))
            *map_slot(spanning, benchmarks->items[i]->name) = benchmarks->items[i];
    for (size_t i = 0; i < benchmarks->count && !error_status(error); i++)
        add_benchmark(&builder, benchmarks->items[i],
                      *map_slot(spanning, benchmarks->items[i]->name));
    if (!error_status(error))
        find_chosen_cases(&builder, benchmarks);
    scope_close(&scratch);
    return error_status(error);
}
