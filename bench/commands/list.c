/* `rankbench list`: what a config can ask for, and what this build and machine can run. */
#include <stdio.h>
#include <string.h>

#include "bench/commands/commands.h"
#include "bench/config/plan_options.h"
#include "bench/config/plugin_list.h"
#include "bench/config/settings.h"
#include "bench/config/value.h"
#include "bench/config/words.h"
#include "bench/exit.h"
#include "bench/place/toolkit.h"
#include "kernels/distributed/connection.h"
#include "kernels/lib/plugin/plugin.h"
#include "kernels/lib/process_gpu.h"

static const char HELP[] =
    "usage: rankbench list [WORKLOAD] [OPTION]...\n"
    "\n"
    "Shows the workloads and their variants, the keys that they share, and the GPUs and\n"
    "transports that this build finds here. With WORKLOAD, shows its variants and its own keys.\n"
    "\n" PLUGIN_OPTION_HELP;

/* Those that this build has. With a parameter, only those that it is for. */
static void print_variant_names(const char *lead, const struct workload *workload,
                                const struct param *param)
{
    for (const struct variant *variant = workload->variants; variant->name; variant++)
        if (!variant_why_absent(variant) && (!param || param_applies(param, workload, variant))) {
            printf("%s%s", lead, variant->name);
            lead = ", ";
        }
}

static void print_values(const struct param *param)
{
    char limits[SETTING_TEXT_SIZE];
    const char *const others[] = {
        [PARAM_COUNT] = limits,
        [PARAM_REAL] = limits,
        [PARAM_WORD] = "",
        [PARAM_FLAG] = "true, false",
        [PARAM_SOURCE] = "a file or a pattern of files",
        [PARAM_TARGET] = "a file to write",
    };
    value_describe_limits(param, limits);
    for (const char *const *word = param->words; word && *word; word++)
        printf("%s%s", *word, word[1] ? ", " : *others[param->type] ? ", or " : "");
    printf("%s; default %s", others[param->type], param->default_text);
}

/* With a workload, it also names the variants that a key is for, unless that is all. */
static void print_params(const struct param *table, const struct workload *workload)
{
    for (const struct param *param = table; param->name; param++) {
        printf("  %-16s %s\n  %-16s ", param->name, param->help, "");
        print_values(param);
        if (workload && param->needs)
            print_variant_names("; for ", workload, param);
        putchar('\n');
    }
}

static void print_gpus(void)
{
    struct error why_none = {0};
    const int count = gpu_count(&why_none);
    if (count > 0)
        printf("  %-16s %d visible: every variant can run\n", "GPUs", count);
    else
        printf("  %-16s none, so only cpu variants can run: %s\n", "GPUs", why_none.text);
}

static void print_transports(void)
{
    const char *const *names = TRANSPORT_WORDS;
    for (int id = 0; names[id]; id++) {
        struct error why_not = {0};
        const bool available = transport_find((enum rb_transport)id, &why_not);
        printf("  comm %-11s %s%s\n", names[id],
               available ? "available" : "unavailable: ", why_not.text);
    }
}

static void print_overview(void)
{
    puts("Workloads and their variants (`rankbench list WORKLOAD` says more):");
    for (const struct workload *const *workload = workloads; *workload; workload++) {
        printf("  %-16s %s\n  %-16s ", (*workload)->name, (*workload)->help, "");
        print_variant_names("", *workload, NULL);
        putchar('\n');
    }
    puts("\nKeys of every workload, besides name, workload and variant:");
    print_params(common_params, NULL);
    puts("\nThis build, on this machine:");
    print_gpus();
    print_transports();
}

static void print_workload(const struct workload *workload)
{
    printf("%s: %s\n\nVariants (the baseline is %s):\n", workload->name, workload->help,
           workload->baseline);
    for (const struct variant *variant = workload->variants; variant->name; variant++) {
        printf("  %-16s %s\n", variant->name, variant->help);
        if (variant_why_absent(variant))
            printf("  %-16s %s\n", "", variant_why_absent(variant));
        for (const struct support *only = variant->supports; only && only->param; only++)
            printf("  %-16s %s\n", "", only->reason);
    }
    if (workload->code && !workload->code->check)
        puts("\nIt has no check, so its cases are unchecked.");
    puts("\nKeys, besides the common ones that `rankbench list` shows:");
    print_params(workload->params, workload);
    puts("\nThis build, on this machine:");
    print_gpus();
}

static int print_named(const char *name, struct error *error)
{
    struct scope pool = {.error = error};
    const char *const *names = workload_names(&pool);
    const int index = word_find(names, name);
    if (index < 0)
        word_refuse(names, name, "a workload", error);
    else
        print_workload(workloads[index]);
    scope_close(&pool);
    return error_status(error);
}

static void show(int argc, char **argv, struct error *error)
{
    const char *workload = NULL, *plugins[MAX_OPTION_VALUES];
    int plugin_count = 0;
    const struct own_option own[] = {{"plugin", plugins, .count = &plugin_count}, {0}};
    if (options_parse(own, argc, argv, "workload", &workload, error) ||
        plugin_list_load(NULL, plugins, plugin_count, error))
        return;
    if (workload)
        print_named(workload, error);
    else
        print_overview();
}

int command_list(int argc, char **argv)
{
    struct error error = {0};
    if (option_asks_for_help(argc, argv))
        fputs(HELP, stdout);
    else
        show(argc, argv, &error);
    if (error_status(&error))
        fprintf(stderr, "rankbench: %s\n", error.text);
    return error_status(&error) ? EXIT_BAD_INPUT : EXIT_OK;
}
