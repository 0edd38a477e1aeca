/* Each column is one line here, which gives both its name in the header and its value in a row. */
#include "bench/record/tables.h"

#include <math.h>
#include <string.h>

#include "bench/config/words.h"
#include "bench/record/cells.h"

static const char *const *const STATUS_NAMES = WORDS_OF(EACH_STATUS);

const char *status_name(enum status status)
{
    return STATUS_NAMES[status];
}

int status_of_name(const char *name)
{
    for (int i = 0; STATUS_NAMES[i]; i++)
        if (strcmp(STATUS_NAMES[i], name) == 0)
            return i;
    return -1;
}

static int ranks_of(const struct entry *entry)
{
    return (int)setting_count(&entry->planned->settings, "ranks");
}

static void parameter(struct cells *cells, const struct settings *settings, const char *name)
{
    const struct setting *setting = setting_find(settings, name);
    char formatted[SETTING_TEXT_SIZE];
    /* A negative number is no formula, and must not get the apostrophe that guards a text. */
    if (setting && setting->param->type == PARAM_REAL && !setting->unused && setting->real < 0)
        real(cells, name, setting->real);
    else
        text(cells, name, setting ? setting_format(setting, formatted) : "");
}

static void what_columns(struct cells *cells, const struct entry *entry)
{
    const struct settings *settings = &entry->planned->settings;
    const struct outcome *outcome = &entry->measurement->outcome;
    text(cells, "case", entry->planned->id);
    text(cells, "benchmark", entry->planned->benchmark);
    text(cells, "workload", settings->workload->name);
    text(cells, "variant", settings->variant->name);
    for (const char *const *name = entry->plan->columns; *name; name++) {
        const int later = word_find(LATER_PARAMETERS, *name);
        if (later < 0 || !(cells->lacking >> later & 1))
            parameter(cells, settings, *name);
    }
    count(cells, "global_size", outcome->global_size);
    count(cells, "rows", outcome->rows);
    count(cells, "nnz", outcome->nnz);
}

static void where_columns(struct cells *cells, const struct entry *entry)
{
    const struct rank_place *place = &entry->job->places[0];
    const bool on_gpu = settings_traits(&entry->planned->settings) & TRAIT_GPU;
    const struct job_extent extent = ranks_of(entry) <= entry->job->team.size
                                         ? job_extent(entry->job, ranks_of(entry))
                                         : (struct job_extent){.nodes = -1, .gpus = -1};
    count(cells, "nodes", extent.nodes);
    count(cells, "gpus", on_gpu ? extent.gpus : 0);
    flag(cells, "shared_gpu", on_gpu && extent.shared_gpu);
    flag(cells, "shared_cores", extent.shared_cores);
    text(cells, "device", on_gpu ? place->gpu.name : place->cpu_model);
}

static void outcome_columns(struct cells *cells, const struct outcome *outcome)
{
    text(cells, "status", status_name(outcome->status));
    text(cells, "reason", outcome->reason);
    real(cells, "value", outcome->value);
    real(cells, "error", outcome->error);
    real(cells, "error_bound", outcome->error_bound);
    real(cells, "standard_error", outcome->standard_error);
    count(cells, "iterations", outcome->iterations);
    real(cells, "residual", outcome->residual);
    text(cells, "detail", outcome->detail);
}

/* NaN, which is written as none, unless both are positive. */
static double ratio(double numerator, double denominator)
{
    return numerator > 0 && denominator > 0 ? numerator / denominator : NAN;
}

static void time_columns(struct cells *cells, const struct measurement *measurement)
{
    const struct summary *summary = &measurement->summary;
    int64_t throttled = 0;
    for (int64_t i = 0; i < measurement->sample_count; i++)
        throttled += measurement->samples[i].throttled;
    count(cells, "samples", measurement->sample_count);
    count(cells, "throttled_samples", throttled);
    real(cells, "median_us", summary->median_us);
    real(cells, "min_us", summary->min_us);
    real(cells, "mean_us", summary->mean_us);
    real(cells, "ci95_low_us", summary->ci95_low_us);
    real(cells, "ci95_high_us", summary->ci95_high_us);
    real(cells, "us_per_iteration",
         ratio(summary->median_us, (double)measurement->outcome.iterations));
    real(cells, "setup_us", measurement->setup_us);
    real(cells, "comm_us", measurement->comm_us);
}

static void rate_columns(struct cells *cells, const struct measurement *measurement)
{
    const struct outcome *outcome = &measurement->outcome;
    const double median_ns = measurement->summary.median_us * 1e3;
    const double gb_per_s = ratio(outcome->bytes, median_ns);
    real(cells, "bytes", outcome->bytes > 0 ? outcome->bytes : NAN);
    real(cells, "gb_per_s", gb_per_s);
    real(cells, "gflop_per_s", ratio(outcome->flops, median_ns));
    real(cells, "peak_gb_per_s", measurement->peak_gb_per_s);
    real(cells, "pct_of_peak", 100 * ratio(gb_per_s, measurement->peak_gb_per_s));
}

/* As in nccl-tests, whose bus bandwidth is one rank's share of all the bytes that must be sent. */
static void collective_columns(struct cells *cells, const struct entry *entry)
{
    const struct outcome *outcome = &entry->measurement->outcome;
    const bool has_rates = outcome->message_bytes > 0 && outcome->bytes > 0;
    const double median_ns = has_rates ? entry->measurement->summary.median_us * 1e3 : NAN;
    real(cells, "message_bytes", outcome->message_bytes);
    real(cells, "algbw_gb_per_s", ratio(outcome->message_bytes, median_ns));
    real(cells, "busbw_gb_per_s", ratio(outcome->bytes / ranks_of(entry), median_ns));
}

static void split_columns(struct cells *cells, const struct split_facts *split)
{
    text(cells, "layout", split->layout ? split->layout : "");
    count(cells, "halo_bytes", split->layout ? split->halo_bytes : -1);
    count(cells, "neighbours", split->layout ? split->neighbours : -1);
    real(cells, "partition_us", split->layout ? split->partition_us : NAN);
}

static void result_columns(struct cells *cells, const struct entry *entry, int64_t row)
{
    (void)row;
    what_columns(cells, entry);
    where_columns(cells, entry);
    outcome_columns(cells, &entry->measurement->outcome);
    time_columns(cells, entry->measurement);
    rate_columns(cells, entry->measurement);
    text(cells, "baseline", entry->planned->settings.workload->baseline);
    count(cells, "attempt", entry->attempt);
    flag(cells, "preempted", entry->measurement->preempted);
    collective_columns(cells, entry);
    split_columns(cells, &entry->measurement->outcome.split);
}

static void key_columns(struct cells *cells, const struct entry *entry)
{
    text(cells, "case", entry->planned->id);
    count(cells, "attempt", entry->attempt);
}

static void sample_columns(struct cells *cells, const struct entry *entry, int64_t row)
{
    key_columns(cells, entry);
    count(cells, "sample", row);
    real(cells, "time_us", entry->measurement->samples[row].time_us);
    flag(cells, "throttled", entry->measurement->samples[row].throttled);
}

static void telemetry_columns(struct cells *cells, const struct nvml_reading *reading)
{
    char events[CLOCK_EVENTS_TEXT_SIZE];
    real(cells, "power_w", reading->power_w);
    count(cells, "temperature_c", reading->temperature_c);
    text(cells, "clock_events", nvml_format_clock_events(reading->clock_events, events));
    count(cells, "ecc_corrected", reading->ecc_corrected);
    count(cells, "ecc_uncorrected", reading->ecc_uncorrected);
    count(cells, "pcie_gen", reading->pcie_gen);
    count(cells, "pcie_gen_max", reading->pcie_gen_max);
    count(cells, "pcie_width", reading->pcie_width);
    count(cells, "pcie_width_max", reading->pcie_width_max);
}

static void rank_columns(struct cells *cells, const struct entry *entry, int64_t row)
{
    const struct rank_place *place = &entry->job->places[row];
    const struct rank_result *result = &entry->measurement->ranks[row];
    const bool on_gpu = settings_traits(&entry->planned->settings) & TRAIT_GPU;
    key_columns(cells, entry);
    count(cells, "rank", row);
    text(cells, "host", place->host);
    text(cells, "gpu_uuid", on_gpu ? place->gpu.uuid : "");
    text(cells, "gpu_bus_id", on_gpu ? place->gpu.bus_id : "");
    real(cells, "compute_us", result->compute_us);
    real(cells, "value", result->value);
    real(cells, "clock_mhz", result->clock_mhz);
    count(cells, "throttled_samples", result->throttled_samples);
    telemetry_columns(cells, &result->telemetry);
    real(cells, "joules", result->joules);
}

static void residual_columns(struct cells *cells, const struct entry *entry, int64_t row)
{
    key_columns(cells, entry);
    count(cells, "sweep", entry->measurement->outcome.history[row].sweep);
    real(cells, "residual", entry->measurement->outcome.history[row].residual);
}

static void link_columns(struct cells *cells, const struct entry *entry, int64_t row)
{
    const struct link_time *link = &entry->measurement->links[row];
    key_columns(cells, entry);
    count(cells, "rank", link->rank);
    count(cells, "peer", link->peer); /* LINK_HOST is negative, and so written as none */
    count(cells, "bytes", link->bytes);
    real(cells, "time_us", link->time_us);
    real(cells, "gb_per_s", ratio((double)link->bytes, link->time_us * 1e3));
}

static int64_t sample_rows(const struct entry *entry)
{
    return entry->measurement->sample_count;
}

static int64_t rank_rows(const struct entry *entry)
{
    return entry->measurement->sample_count > 0 ? ranks_of(entry) : 0;
}

static int64_t residual_rows(const struct entry *entry)
{
    return max_i64(entry->measurement->outcome.history_count, 0);
}

static int64_t link_rows(const struct entry *entry)
{
    return entry->measurement->link_count;
}

static int64_t result_rows(const struct entry *entry)
{
    (void)entry;
    return 1;
}

const struct table tables[TABLE_COUNT] = {
    [TABLE_SAMPLES] = {"samples.csv", sample_rows, sample_columns},
    [TABLE_RANKS] = {"ranks.csv", rank_rows, rank_columns, .added_columns = 10},
    [TABLE_RESIDUALS] = {"residuals.csv", residual_rows, residual_columns, .on_demand = true},
    [TABLE_LINKS] = {"links.csv", link_rows, link_columns, .on_demand = true},
    [TABLE_RESULTS] = {"results.csv", result_rows, result_columns, .added_columns = 8},
};

void table_write_header(const struct table *table, struct kept_columns columns,
                        const struct job *job, const struct plan *plan, FILE *file)
{
    struct plan_case first;
    plan_get(plan, 0, &first);
    const struct measurement blank = {
        .outcome.history = &(struct residual_point){0},
        .samples = &(struct sample){0},
        .ranks = &(struct rank_result){0},
        .links = &(struct link_time){0},
    };
    struct cells cells = {
        {file}, .header = true, .left = columns.count, .lacking = columns.lacking};
    table->columns(&cells, &(struct entry){job, plan, &first, &blank}, 0);
    csv_end(&cells.row);
}

void table_write_rows(const struct table *table, struct kept_columns columns,
                      const struct entry *entry, FILE *file)
{
    struct cells cells = {{file}, .lacking = columns.lacking};
    for (int64_t row = 0; row < table->row_count(entry); row++) {
        cells.left = columns.count;
        table->columns(&cells, entry, row);
        csv_end(&cells.row);
    }
}
