#include "bench/run/overview.h"

#include <math.h>
#include <string.h>

#include "bench/record/tables.h"
#include "bench/run/label.h"
#include "bench/run/leads.h"
#include "bench/run/speedup.h"
#include "bench/text/text_table.h"

/* Neighbouring cases of one benchmark and workload, whose settings are in one order. */
struct section {
    size_t begin, end;
    bool has_ok;
    bool shows_setup; /* a plug-in's solver may put much of its work there, as multigrid does */
    struct plan_case first; /* that is ok */
    /* For each setting: its first use by a case that is ok, and whether another's differs. */
    struct setting used[MAX_SETTINGS];
    bool varies[MAX_SETTINGS];
};

static void note_settings(struct section *section, const struct settings *settings)
{
    for (int i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->values[i];
        char text[SETTING_TEXT_SIZE], first_text[SETTING_TEXT_SIZE];
        if (setting->unused || setting->param->role == ROLE_SAMPLING)
            continue;
        if (!section->used[i].param)
            section->used[i] = *setting;
        section->varies[i] |= strcmp(setting_format(setting, text),
                                     setting_format(&section->used[i], first_text)) != 0;
    }
}

static void find_section(const struct record *record, size_t begin, struct section *section)
{
    struct plan_case opening, planned;
    plan_get(record->plan, begin, &opening);
    *section = (struct section){begin, begin};
    for (; section->end < record->plan->count; section->end++) {
        plan_get(record->plan, section->end, &planned);
        if (strcmp(planned.benchmark, opening.benchmark) != 0 ||
            planned.settings.workload != opening.settings.workload)
            break;
        if (!case_succeeded(&record->cases.states[section->end]))
            continue;
        if (!section->has_ok)
            section->first = planned;
        section->has_ok = true;
        const unsigned own_solver = TRAIT_PLUGIN | TRAIT_ITERATIONS_VARY;
        section->shows_setup |= (settings_traits(&planned.settings) & own_solver) == own_solver;
        note_settings(section, &planned.settings);
    }
}

static void print_heading(const struct section *section, int job_ranks)
{
    const struct settings *settings = &section->first.settings;
    struct settings defaults;
    settings_init(&defaults, settings->workload, settings->variant, job_ranks);
    printf("\n%s", section->first.benchmark);
    if (strcmp(section->first.benchmark, settings->workload->name) != 0)
        printf(" (%s)", settings->workload->name);
    for (int i = 0; i < settings->count; i++) {
        const struct setting *setting = &section->used[i];
        char text[SETTING_TEXT_SIZE];
        if (setting->param && !section->varies[i] && label_mentions(setting, &defaults))
            printf(" %s=%s", setting->param->name, setting_format(setting, text));
    }
    putchar('\n');
}

static void add_number(struct text_table *table, const char *title, int decimals, double number)
{
    char text[64] = "";
    if (!isnan(number))
        snprintf(text, sizeof text, "%.*f", decimals, number);
    text_table_number(table, title, text);
}

/* With at least three significant digits, so that the rate of a small message is not 0.0. */
static void add_rate(struct text_table *table, const char *title, double gb_per_s)
{
    const bool is_small = gb_per_s > 0 && gb_per_s < 10;
    add_number(table, title, is_small ? 2 - (int)floor(log10(gb_per_s)) : 1, gb_per_s);
}

static void add_outcome(struct text_table *table, const struct case_state *state,
                        const char *title_of_count)
{
    char value[32] = "";
    if (!isnan(state->value))
        snprintf(value, sizeof value, "%.10g", state->value);
    text_table_number(table, "value", value);
    add_number(table, title_of_count, 0, state->iterations);
}

static const char *note_on(const struct case_state *state)
{
    if (state->throttled_samples > 0)
        return state->preempted ? "throttled, preempted" : "throttled";
    return state->preempted ? "preempted" : "";
}

/* Caches and saved traffic pass the peak, and by how much says nothing about the memory. */
static void add_share_of_peak(struct text_table *table, double percent)
{
    if (percent >= 100.5)
        text_table_number(table, "% peak", ">100");
    else
        add_number(table, "% peak", 0, percent);
}

static void add_speedup(struct text_table *table, const struct timing *timing)
{
    add_number(table, "speed-up", 2, timing->against ? timing->speedup : NAN);
    text_table_word(table, "over", timing->against ? timing->against->variant : "");
}

static void add_times(struct text_table *table, const struct case_state *state,
                      const char *title_of_time)
{
    const double half_interval = (state->ci95_high_us - state->ci95_low_us) / 2;
    add_number(table, "median us", 2, state->median_us);
    add_number(table, "+-%", 1, 100 * half_interval / state->median_us);
    add_number(table, title_of_time, 2, state->us_per_iteration);
}

static void add_memory_rates(struct text_table *table, const struct case_state *state)
{
    add_rate(table, "GB/s", state->gb_per_s);
    add_share_of_peak(table, state->pct_of_peak);
}

/* A case's gb_per_s adds up all its ranks or links, and so is the rate of no path in a network. */
static void add_network_rates(struct text_table *table, const struct case_state *state)
{
    const double link_us = state->link_us > 0 ? state->link_us : NAN;
    add_rate(table, "algbw GB/s", state->algbw_gb_per_s);
    add_rate(table, "busbw GB/s", state->busbw_gb_per_s);
    add_number(table, "slowest link us", 2, link_us);
    add_rate(table, "link GB/s", state->link_bytes / link_us / 1e3);
}

static void print_table(const struct record *record, const struct section *section,
                        const struct timing *timings)
{
    struct text_table table = {0};
    char sweeps[32], us_per_sweep[32]; /* titles, which must last as long as the table */
    for (size_t index = section->begin; index < section->end; index++) {
        const struct case_state *state = &record->cases.states[index];
        if (!case_succeeded(state))
            continue;
        struct plan_case planned;
        plan_get(record->plan, index, &planned);
        for (int i = 0; i < planned.settings.count; i++) {
            const struct setting *setting = &planned.settings.values[i];
            char text[SETTING_TEXT_SIZE];
            if (section->varies[i])
                (setting->param->type == PARAM_COUNT ? text_table_number : text_table_word)(
                    &table, setting->param->name,
                    setting->unused ? "" : setting_format(setting, text));
        }
        text_table_word(&table, "variant", planned.settings.variant->name);
        const char *sweep = workload_iteration_name(planned.settings.workload);
        snprintf(sweeps, sizeof sweeps, "%ss", sweep);
        snprintf(us_per_sweep, sizeof us_per_sweep, "us/%s", sweep);
        add_outcome(&table, state, sweeps);
        add_number(&table, "bytes", 0,
                   state->link_bytes > 0 ? state->link_bytes : state->message_bytes);
        add_times(&table, state, us_per_sweep);
        add_number(&table, "set-up us", 0, section->shows_setup ? state->setup_us : NAN);
        if (settings_traits(&planned.settings) & TRAIT_NETWORK_ONLY)
            add_network_rates(&table, state);
        else
            add_memory_rates(&table, state);
        add_speedup(&table, &timings[index]);
        text_table_word(&table, "check", state->status == STATUS_UNCHECKED ? "unchecked" : "");
        text_table_word(&table, "note", note_on(state));
        text_table_end_row(&table);
    }
    text_table_print(&table);
}

/* A reason stands once, below the neighbouring cases that share it. */
static void print_cases_with(const struct record *record, enum status status)
{
    const char *reason = NULL;
    for (size_t index = 0; index < record->plan->count; index++) {
        const struct case_state *state = &record->cases.states[index];
        if (!case_ended_as(state, status))
            continue;
        if (!reason)
            printf("\n%s:\n", status_name(status));
        else if (strcmp(reason, state->reason) != 0)
            printf("      %s\n", reason);
        reason = state->reason;
        struct plan_case planned;
        char label[LABEL_SIZE];
        plan_get(record->plan, index, &planned);
        printf("  %s\n", label_case(&planned, record->job->team.size, label));
    }
    if (reason)
        printf("      %s\n", reason);
}

static void explain_preempted(const struct case_list *cases)
{
    size_t count = 0;
    for (size_t i = 0; i < cases->count; i++)
        count += case_succeeded(&cases->states[i]) && cases->states[i].preempted;
    if (count > 0)
        printf("\npreempted: in %zu case%s, other work took the cores. Such a time is too long, "
               "and is compared with no other.\n",
               count, count == 1 ? "" : "s");
}

static void print_totals(const struct record *record)
{
    const struct case_list *cases = &record->cases;
    printf("\n%zu of %zu cases ok", case_list_count(cases, STATUS_OK), cases->count);
    for (enum status status = STATUS_UNCHECKED; status <= STATUS_FAILED; status++)
        if (case_list_count(cases, status) > 0)
            printf(", %zu %s", case_list_count(cases, status), status_name(status));
    if (cases->finished < cases->count)
        printf(", %zu still to run", cases->count - cases->finished);
    printf(". Results are in %s\n", record->folder.path);
}

void overview_print(const struct record *record)
{
    struct error error = {0};
    struct scope pool = {.error = &error};
    const struct timing *timings = speedups_of_run(&pool, record->plan, &record->cases);
    struct section section;
    for (size_t begin = 0; begin < record->plan->count; begin = section.end) {
        find_section(record, begin, &section);
        if (section.has_ok) {
            print_heading(&section, record->job->team.size);
            print_table(record, &section, timings);
            const struct span indices = {(int64_t)begin, (int64_t)(section.end - begin)};
            fputs(leads_of_run(&pool, record->plan, &record->cases, indices, section.varies),
                  stdout);
        }
    }
    scope_close(&pool);
    print_cases_with(record, STATUS_SKIPPED);
    print_cases_with(record, STATUS_UNCONVERGED);
    print_cases_with(record, STATUS_WRONG);
    print_cases_with(record, STATUS_FAILED);
    explain_preempted(&record->cases);
    print_totals(record);
    fflush(stdout);
}
