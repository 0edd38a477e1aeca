#include "bench/config/plan.h"

#include <stdlib.h>
#include <string.h>

#include "bench/config/clashes.h"
#include "bench/config/notes.h"
#include "bench/config/plugin_list.h"
#include "bench/config/settings.h"
#include "bench/config/sweep.h"
#include "bench/exit.h"
#include "bench/step.h"

struct whole_plan {
    struct plan plan; /* first, so that a pointer to it is one to the whole */
    struct scope pool;
    struct error pool_error;
    struct document document;
    struct benchmark_list benchmarks;
    struct sweep sweep;
    char **input_problems; /* for each case; each is NULL or owned */
};

static const struct whole_plan *whole_of(const struct plan *plan)
{
    return (const struct whole_plan *)plan;
}

/* The workloads' own parameters, then the common ones. */
static const char *const *list_columns(struct scope *pool, const struct benchmark_list *benchmarks)
{
    const char **columns = NULL;
    size_t count = 0;
    struct map *seen = map_new(pool);
    for (size_t i = 0; i <= benchmarks->count; i++) {
        const struct param *param =
            i < benchmarks->count ? benchmarks->items[i]->defaults.workload->params : common_params;
        for (; param->name; param++) {
            const void **slot = map_slot(seen, param->name);
            if (!*slot && param->role != ROLE_SAMPLING && !param->size_in_bytes) {
                *slot = param;
                POOL_APPEND(pool, columns, count, param->name);
            }
        }
    }
    POOL_APPEND(pool, columns, count, NULL);
    return columns;
}

static int check_study(const struct plan_options *options, struct error *error)
{
    bool listed = options->study.count == 0;
    for (int i = 0; i < options->study.count; i++)
        listed |= options->study.values[i] == options->job_ranks;
    return listed ? 0
                  : error_set(error, "--study does not list this job's rank count, %d",
                              options->job_ranks);
}

struct plan *plan_load(const struct plan_options *options, struct error *error)
{
    struct whole_plan *whole = must(calloc(1, sizeof *whole));
    struct scope *pool = &whole->pool;
    pool->error = &whole->pool_error;
    if (check_study(options, error) || document_read(pool, options, &whole->document, error) ||
        plugin_list_load(whole->document.plugins, options->plugins, options->plugin_count, error) ||
        benchmarks_read(pool, &whole->document, options, &whole->benchmarks, error) ||
        sweep_build(pool, &whole->benchmarks, options, &whole->sweep, error) ||
        clashes_check(&whole->document, &whole->benchmarks, &whole->sweep, options, error)) {
        plan_free(&whole->plan);
        return NULL;
    }
    const char *name = whole->document.name;
    whole->plan = (struct plan){name ? name : whole->benchmarks.items[0]->name, whole->sweep.count,
                                list_columns(pool, &whole->benchmarks),
                                options->skip_unavailable || whole->document.skip_unavailable};
    whole->input_problems = pool_zeroed(pool, whole->sweep.count, sizeof *whole->input_problems);
    return &whole->plan;
}

void plan_free(struct plan *plan)
{
    struct whole_plan *whole = (struct whole_plan *)plan;
    if (!whole)
        return;
    for (size_t i = 0; i < plan->count; i++)
        free(whole->input_problems[i]);
    scope_close(&whole->pool);
    free(whole);
}

void plan_get(const struct plan *plan, size_t index, struct plan_case *result)
{
    sweep_get(&whole_of(plan)->sweep, index, result);
    if (whole_of(plan)->input_problems[index])
        result->input_problem = whole_of(plan)->input_problems[index];
}

int plan_check_inputs(const struct plan *plan, struct error *error)
{
    const struct whole_plan *whole = whole_of(plan);
    struct settings checked = {0};
    struct error found = {0};
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_case next;
        plan_get(plan, i, &next);
        const struct workload *workload = next.settings.workload;
        if (!workload->check_inputs)
            continue;
        /* A file that splits the problem must fit each rank count. */
        bool has_split_file = false;
        for (const struct setting *setting = next.settings.values;
             setting < next.settings.values + next.settings.count; setting++)
            has_split_file |= setting->param->splits_problem && setting->path;
        if (!(has_split_file ? settings_same_problem : settings_same_answer)(&next.settings,
                                                                             &checked)) {
            found.kind = ERROR_NONE;
            step_status("check_inputs", workload->check_inputs(&next.settings, &found), &found);
            checked = next.settings;
        }
        if (found.kind == ERROR_SKIPPED && plan->skip_unavailable)
            whole->input_problems[i] = must(strdup(found.text));
        else if (error_status(&found))
            return error_set(error, "%s: %s%s", next.origin, found.text,
                             found.kind == ERROR_SKIPPED ? SKIP_UNAVAILABLE_ADVICE : "");
    }
    return 0;
}

void plan_write_notes(const struct plan *plan, FILE *file)
{
    const struct whole_plan *whole = whole_of(plan);
    notes_write(&whole->document, &whole->benchmarks, &whole->sweep, file);
}

void plan_write_config(const struct plan *plan, bool pins_plugins, FILE *file)
{
    if (whole_of(plan)->document.skip_unavailable)
        fputs(SKIP_UNAVAILABLE_KEY ": true\n", file);
    benchmarks_write(&whole_of(plan)->benchmarks, pins_plugins, file);
}
