/* Declares itself with the mistake that the variable MISTAKE names, or with the name in PARAM. */
#include <rankbench/plugin.h>
#include <stdlib.h>
#include <string.h>

static bool makes(const char *mistake)
{
    const char *named = getenv("MISTAKE");
    return named && strcmp(named, mistake) == 0;
}

static void run_sum(const struct rb_reduce_args *args)
{
    double sum = 0;
    for (int64_t i = 0; i < args->count; i++)
        sum += ((const double *)args->x)[i];
    *(double *)args->result = sum;
}

static void set_up_nothing(struct rb_workload_args *args)
{
    (void)args;
}

static void run_nothing(const struct rb_workload_args *args)
{
    (void)args;
}

static void add_workload(struct rb_plugin *plugin)
{
    const struct rb_param params[] = {{makes("other-kind") ? "tolerance" : "label", NULL, RB_WORD,
                                       "a", .words = makes("no-words") ? NULL : "a, b"},
                                      {0}};
    const struct rb_workload workload = {
        .name = makes("taken-workload") ? "Pi_Quad" : "own",
        .default_size = makes("bad-size") ? "0" : "10",
        .params = params,
        .setup = makes("no-setup") ? NULL : set_up_nothing,
    };
    rb_add_workload(plugin, &workload);
    const char *name = makes("unknown-workload") ? "owm" : makes("built-in") ? "jor" : "own";
    if (!makes("no-variant"))
        rb_add_variant(plugin, name, &(struct rb_variant){"idle", .space = RB_HOST}, NULL,
                       run_nothing);
}

RB_PLUGIN(plugin)
{
    if (makes("empty"))
        return;
    if (makes("crash"))
        abort();
    struct rb_param params[20] = {{getenv("PARAM") ? getenv("PARAM") : "tile", NULL, RB_COUNT,
                                   makes("bad-default") ? "2048" : "256", 1, 1024}};
    char names[20][2] = {{0}};
    for (int i = 1; makes("many") && i < 19; i++) {
        names[i][0] = (char)('a' + i);
        params[i] = (struct rb_param){names[i], NULL, RB_COUNT, "1"};
    }
    struct rb_variant variant = {
        .name = makes("taken-variant") ? "cub"
                : makes("all")         ? "ALL"
                : makes("formula")     ? "=1+1"
                : makes("no-name")     ? NULL
                                       : "mine",
        .help = "<script>\"caf\xe9\"\n",
        .space = makes("no-space") ? 0 : RB_HOST,
        .dtypes = makes("bad-dtype") ? "f8" : "double",
        .ops = makes("no-ops") ? NULL : "sum",
        .params = params,
        .flags = makes("bad-flag") ? RB_COMMUNICATES : 0,
    };
    rb_add_reduce(plugin, &variant, NULL, makes("no-run") ? NULL : run_sum);
    variant.name = "second";
    params[0].default_value = makes("other-default") ? "512" : "256";
    rb_add_reduce(plugin, &variant, NULL, run_sum);
    add_workload(plugin);
}
