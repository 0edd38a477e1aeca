/* The steps of a plug-in's workload and of its variants. */
#include <stdio.h>

#include "kernels/lib/plugin/plugin.h"

#define WORKLOAD_CALL(step, code, function, args)                                                  \
    (PLUGIN_CALL(step, code, function, args), plugin_end_communication((args)->context))

enum { MAX_BYTES_OF_CHECKS = 1 << 29 };

static struct footprint footprint(const struct settings *settings)
{
    return (struct footprint){plugin_workload_code(settings)->memory_per_size *
                              (double)settings_rank_size(settings)};
}

static int setup(struct trial *trial)
{
    struct rb_workload_args *args = trial->state;
    const int64_t size = settings_global_size(trial->settings);
    const struct span share = team_span(trial->team, size);
    *args = (struct rb_workload_args){
        .context = plugin_case_open(trial),
        .stream = plugin_stream(trial),
        .space = trial->gpu ? RB_GPU : RB_HOST,
        .type = type_of_dtype(trial->dtype),
        .rank = team_part(trial->team),
        .ranks = trial->team->parts,
        .size = size,
        .first = share.first,
        .count = share.count,
        .seed = trial->seed,
        .value = NAN,
    };
    const struct plugin_code *code = plugin_workload_code(trial->settings);
    return args->context ? WORKLOAD_CALL(STEP_WORKLOAD_SETUP, code, setup, args) : -1;
}

static int prepare(struct trial *trial)
{
    struct rb_workload_args *args = trial->state;
    return WORKLOAD_CALL(STEP_VARIANT_SETUP, trial->settings->variant->code, setup, args);
}

static void reset(struct trial *trial)
{
    const struct rb_workload_args *args = trial->state;
    if (plugin_workload_code(trial->settings)->reset)
        WORKLOAD_CALL(STEP_RESET, plugin_workload_code(trial->settings), reset, args);
}

static void run(struct trial *trial)
{
    const struct rb_workload_args *args = trial->state;
    WORKLOAD_CALL(STEP_RUN, trial->settings->variant->code, run, args);
}

void rb_output(struct rb_case *context, void *memory, size_t bytes)
{
    if (!plugin_require_step(context, __func__, STEP_WORKLOAD_SETUP | STEP_VARIANT_SETUP,
                             "a set-up"))
        watch(context->trial, (struct watched){WATCH_OUTPUT, memory, bytes});
}

void rb_expect(struct rb_case *context, const char *array, int64_t index, double found,
               double expected, double bound)
{
    if (plugin_require_step(context, __func__, STEP_CHECK, "a workload's check"))
        return;
    /* A bound that is NaN or infinite would let every value pass. */
    const struct deviation own =
        deviation_of(found, expected, isfinite(bound) ? fmax(bound, 0) : 0, index);
    if (!context->has_expectations || deviation_ratio(own) > deviation_ratio(context->worst)) {
        context->worst = own;
        snprintf(context->worst_array, sizeof context->worst_array, "%s", array);
    }
    context->has_expectations = true;
}

static void check(struct trial *trial, struct outcome *outcome)
{
    struct rb_workload_args *args = trial->state;
    struct rb_case *context = trial->plugin_case;
    context->has_expectations = false;
    context->worst = (struct deviation){0};
    if (WORKLOAD_CALL(STEP_CHECK, plugin_workload_code(trial->settings), check, args) == 0 &&
        team_any(trial->team, context->has_expectations))
        outcome_require_elements(outcome, trial, plugin_one_line(context->worst_array),
                                 context->worst);
}

/* What a check allocates lasts until the case ends, so that limits how often it can be called. */
static void judge(struct trial *trial, struct outcome *outcome)
{
    struct rb_workload_args *args = trial->state;
    const double value = args->value;
    if (plugin_workload_code(trial->settings)->check &&
        !team_any(trial->team, trial->plugin_case->bytes_of_checks > MAX_BYTES_OF_CHECKS))
        check(trial, outcome);
    args->value = value; /* the case's is that of the last check alone */
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    const struct rb_workload_args *args = trial->state;
    const bool has_check = plugin_workload_code(trial->settings)->check;
    if (has_check) {
        reset(trial);
        watch_poison(trial, WATCH_POISONED);
        if (trial_rerun(trial))
            return -1;
        check(trial, outcome);
    }
    if (trial_agree(trial))
        return -1;
    outcome->global_size = args->size;
    outcome->bytes = team_sum(trial->team, args->bytes);
    outcome->flops = team_sum(trial->team, args->flops);
    outcome->value = outcome->own_value = args->value;
    if (team_any(trial->team, trial->plugin_case->has_expectations))
        return 0;
    outcome->status = STATUS_UNCHECKED;
    snprintf(outcome->reason, sizeof outcome->reason, "%s",
             has_check ? "the workload's check never called rb_expect"
                       : "the workload has no check");
    return 0;
}

void rb_add_workload(struct rb_plugin *plugin, const struct rb_workload *workload)
{
    static const struct workload steps = {
        .state_size = sizeof(struct rb_workload_args),
        .footprint = footprint,
        .setup = setup,
        .verify = verify,
        .reset = reset,
        .judge = judge,
    };
    plugin->add_workload(plugin, workload, &steps);
}

void rb_add_variant(struct rb_plugin *plugin, const char *workload,
                    const struct rb_variant *variant,
                    void (*setup_function)(struct rb_workload_args *),
                    void (*run_function)(const struct rb_workload_args *))
{
    static const struct variant_adapter adapter = {.prepare = prepare, .run = run};
    plugin->add_variant(
        plugin, workload, variant, &adapter,
        (struct plugin_code){(plugin_function)setup_function, (plugin_function)run_function});
}
