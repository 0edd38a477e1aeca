/* `rankbench plan`: checks a config and shows its cases, without MPI or a GPU. */
#include <math.h>

#include "bench/commands/commands.h"
#include "bench/config/estimate.h"
#include "bench/config/settings.h"
#include "bench/config/value.h"
#include "bench/exit.h"
#include "bench/run/label.h"
#include "bench/text/csv.h"
#include "bench/text/text_table.h"
#include "kernels/core/gpu.h"
#include "kernels/distributed/connection.h"

static const char HELP[] =
    "usage: rankbench plan [CONFIG] [OPTION]...\n"
    "\n"
    "Checks CONFIG and its input files, and shows the cases with the memory that each needs\n"
    "on one rank. It needs no GPU and no launcher, and lists the GPU variants all the "
    "same.\n" PLAN_CONFIG_HELP "\n"
    "  --ranks N           the size of the job (default: 1, or the first of --study)\n"
    "  --skip-unavailable  show a case whose input is not supported as skipped, as run does\n"
    "  --no-layout         leave out the layout, halo and neighbours, for which METIS may run\n"
    "  --csv               a row for each case, for programs\n"
    "  --yaml              the config itself, with --set and --only applied and paths "
    "absolute\n"
    "  --pin-plugins       with --yaml: a plug-in that changes afterwards is "
    "refused\n" PLAN_OPTIONS_HELP;

enum { TRANSPORT_COUNT = sizeof TRANSPORT_WORDS / sizeof(char *) - 1 };

static const char *const CSV_LIMITS[] = {"min_samples", "max_seconds", "setups", "case_timeout"};

static bool needs_gpu(const struct settings *settings)
{
    return settings_traits(settings) & TRAIT_GPU;
}

/* With the reason why there is none, where that is known. */
struct shown_split {
    struct split_facts facts;
    struct error why_none;
};

static struct shown_split split_of(const struct plan_case *planned, bool is_wanted)
{
    const struct settings *settings = &planned->settings;
    struct shown_split split = {0};
    if (is_wanted && settings->workload->describe_split && !planned->input_problem &&
        settings->workload->describe_split(settings, &split.facts, &split.why_none))
        split.facts.layout = NULL;
    if (!split.facts.layout)
        split.facts = (struct split_facts){"", -1, -1};
    return split;
}

/* Empty where the case has no such parameter. */
static const char *cell_of(const struct settings *settings, const char *name,
                           char text[SETTING_TEXT_SIZE])
{
    const struct setting *setting = setting_find(settings, name);
    return setting ? setting_format(setting, text) : "";
}

static void write_texts(struct csv_row *row, const char *const *texts)
{
    while (*texts)
        csv_text(row, *texts++);
}

/* Why the case's transport does not load on this machine, or "". Each is tried once. */
static const char *comm_problem(const struct settings *settings)
{
    static struct {
        bool tried;
        struct error error;
    } probes[TRANSPORT_COUNT];
    const int id = setting_word(settings, "comm");
    if (!probes[id].tried)
        transport_find((enum rb_transport)id, &probes[id].error);
    probes[id].tried = true;
    return probes[id].error.text;
}

static void write_case(struct csv_row *row, const struct plan *plan,
                       const struct plan_case *planned, bool shows_split)
{
    const struct settings *settings = &planned->settings;
    char text[SETTING_TEXT_SIZE];
    write_texts(row, WORDS(planned->id, planned->benchmark, settings->workload->name,
                           settings->variant->name));
    for (const char *const *column = plan->columns; *column; column++)
        csv_text(row, cell_of(settings, *column, text));
    for (size_t i = 0; i < COUNT_OF(CSV_LIMITS); i++)
        csv_text(row, cell_of(settings, CSV_LIMITS[i], text));
    const struct case_memory memory = estimate_memory(planned);
    csv_flag(row, needs_gpu(settings));
    csv_flag(row, planned->variant_named);
    csv_flag(row, !needs_gpu(settings) || HAS_CUDA);
    csv_real(row, ceil(memory.gpu));
    csv_real(row, ceil(memory.host));
    csv_text(row, comm_problem(settings));
    csv_text(row, planned->input_problem ? planned->input_problem : "");
    const struct split_facts split = split_of(planned, shows_split).facts;
    csv_text(row, split.layout);
    csv_real(row, split.halo_bytes < 0 ? NAN : (double)split.halo_bytes);
    csv_real(row, split.neighbours < 0 ? NAN : (double)split.neighbours);
    csv_flag(row, plan->skip_unavailable);
    csv_real(row, estimate_seconds(planned));
    csv_end(row);
}

static void write_csv(const struct plan *plan, bool shows_split)
{
    struct csv_row row = {stdout};
    write_texts(&row, WORDS("case", "benchmark", "workload", "variant"));
    write_texts(&row, plan->columns);
    for (size_t i = 0; i < COUNT_OF(CSV_LIMITS); i++)
        csv_text(&row, CSV_LIMITS[i]);
    write_texts(&row, WORDS("needs_gpu", "variant_named", "built", "gpu_bytes", "host_bytes",
                            "comm_problem", "input_problem", "layout", "halo_bytes", "neighbours",
                            "skip_unavailable", "estimated_seconds"));
    csv_end(&row);
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_case planned;
        plan_get(plan, i, &planned);
        write_case(&row, plan, &planned, shows_split);
    }
}

static const char *format_bytes(double bytes, char text[SETTING_TEXT_SIZE])
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    snprintf(text, SETTING_TEXT_SIZE, "%.3g %s", bytes, units[unit]);
    return bytes > 0 ? text : "";
}

/* The cases from `first` up to `end`, and in `shown` the settings worth a column among them. */
struct section {
    size_t first, end;
    bool shown[MAX_SETTINGS];
};

static struct section find_section(const struct plan *plan, size_t first, int job_ranks)
{
    struct section section = {first, first};
    struct plan_case head, next;
    struct settings defaults;
    plan_get(plan, first, &head);
    settings_init(&defaults, head.settings.workload, head.settings.variant, job_ranks);
    for (; section.end < plan->count; section.end++) {
        plan_get(plan, section.end, &next);
        if (next.origin != head.origin)
            break;
        for (int i = 0; i < next.settings.count; i++)
            section.shown[i] |= label_mentions(&next.settings.values[i], &defaults);
    }
    return section;
}

static const char *note_of(const struct plan_case *planned, int job_ranks)
{
    if (planned->input_problem)
        return planned->input_problem;
    return setting_count(&planned->settings, "ranks") > job_ranks ? "needs a larger job" : "";
}

static void print_section(const struct plan *plan, const struct section *section, int job_ranks,
                          bool shows_split)
{
    struct text_table table = {0};
    for (size_t index = section->first; index < section->end; index++) {
        struct plan_case planned;
        const struct settings *settings = &planned.settings;
        char text[SETTING_TEXT_SIZE];
        plan_get(plan, index, &planned);
        if (index == section->first)
            printf("%s (%s, %s)\n", planned.benchmark, settings->workload->name, planned.origin);
        text_table_word(&table, "variant", settings->variant->name);
        for (int i = 0; i < settings->count; i++) {
            const struct setting *setting = &settings->values[i];
            (setting->param->type == PARAM_COUNT ? text_table_number : text_table_word)(
                &table, setting->param->name,
                section->shown[i] && !setting->unused ? value_format(setting, text) : "");
        }
        const struct case_memory memory = estimate_memory(&planned);
        text_table_number(&table, "GPU memory", format_bytes(memory.gpu, text));
        text_table_number(&table, "host memory", format_bytes(memory.host, text));
        const struct shown_split split = split_of(&planned, shows_split);
        const bool is_split = setting_count(settings, "ranks") > 1;
        text_table_word(&table, "layout", is_split ? split.facts.layout : "");
        text_table_number(&table, "halo", format_bytes((double)split.facts.halo_bytes, text));
        snprintf(text, sizeof text, "%d", (int)split.facts.neighbours);
        text_table_number(&table, "neighbours",
                          is_split && split.facts.neighbours >= 0 ? text : "");
        text_table_word(&table, "note",
                        error_status(&split.why_none) ? split.why_none.text
                                                      : note_of(&planned, job_ranks));
        text_table_end_row(&table);
    }
    text_table_print(&table);
    putchar('\n');
}

static void print_table(const struct plan *plan, int job_ranks, bool shows_split)
{
    for (size_t first = 0; first < plan->count;) {
        const struct section section = find_section(plan, first, job_ranks);
        print_section(plan, &section, job_ranks, shows_split);
        first = section.end;
    }
    printf("%zu case%s in a job of %d rank%s; memory is that of the fullest rank\n", plan->count,
           plan->count == 1 ? "" : "s", job_ranks, job_ranks == 1 ? "" : "s");
}

static int read_job_ranks(struct plan_options *options, const char *text, struct error *error)
{
    struct param ranks = *workload_param(workloads[0], "ranks");
    ranks.words = NULL;
    struct setting value = {.count = options->study.count ? options->study.values[0] : 1};
    if (text && value_parse(&ranks, text, &value, error))
        return error_prefix(error, "--ranks: ");
    options->job_ranks = (int)value.count;
    return 0;
}

static int show_plan(int argc, char **argv, struct error *error)
{
    const char *ranks = NULL;
    bool as_csv = false, as_yaml = false, pins_plugins = false, hides_split = false;
    const struct own_option own[] = {{"ranks", .value = &ranks},
                                     {"csv", .flag = &as_csv},
                                     {"yaml", .flag = &as_yaml},
                                     {"no-layout", .flag = &hides_split},
                                     {"pin-plugins", .flag = &pins_plugins},
                                     {0}};
    struct plan_options options;
    if (plan_options_parse(&options, argc, argv, own, error))
        return -1;
    if (options.help) {
        fputs(HELP, stdout);
        return 0;
    }
    if (as_csv && as_yaml)
        return error_set(error, "give --csv or --yaml, not both");
    options.has_gpu = true;
    struct plan *plan = read_job_ranks(&options, ranks, error) ? NULL : plan_load(&options, error);
    if (plan && as_yaml) {
        plan_write_config(plan, pins_plugins, stdout);
    } else if (plan && plan_check_inputs(plan, error) == 0) {
        if (as_csv)
            write_csv(plan, !hides_split);
        else
            print_table(plan, options.job_ranks, !hides_split);
    }
    fflush(stdout); /* so that the notes follow a long table */
    if (plan && !error_status(error))
        plan_write_notes(plan, stderr);
    plan_free(plan);
    return error_status(error);
}

int command_plan(int argc, char **argv)
{
    struct error error = {0};
    if (show_plan(argc, argv, &error) == 0)
        return EXIT_OK;
    fprintf(stderr, "rankbench: %s\n", error.text);
    return EXIT_BAD_INPUT;
}
