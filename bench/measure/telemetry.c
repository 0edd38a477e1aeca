#include "bench/measure/telemetry.h"

#include <math.h>

#include "bench/config/settings.h"
#include "bench/measure/timer.h"
#include "bench/text/warning.h"

/* The GPU idles while NVML answers, and must stay warm. */
static const double READING_INTERVAL_US = 1e6;

/* The energy counter lags by up to 0.1 s. After the lead-in it lags behind the same work at both
 * ends of the loop, and its steps are about 3% of the total. */
static const double ENERGY_LEAD_IN_US = 0.2e6, ENERGY_LOOP_US = 3e6;

void telemetry_begin_case(struct telemetry *telemetry)
{
    telemetry->peak = nvml_read(&(struct nvml){0});
}

void telemetry_start(struct telemetry *telemetry, const struct trial *trial)
{
    telemetry->is_on = setting_word(trial->settings, "telemetry") != TELEMETRY_OFF;
    if (!telemetry->is_on)
        return;
    struct error error = {0};
    if (!telemetry->has_tried_nvml)
        nvml_open(&telemetry->nvml, telemetry->place->gpu.bus_id, &error);
    telemetry->has_tried_nvml = true;
    if (team_agree(trial->team, &error) && trial->team->rank == 0 && !telemetry->has_warned) {
        print_warning("telemetry is missing: %s", error.text);
        telemetry->has_warned = true;
    }
    telemetry->next_reading_us = wall_clock_us() + READING_INTERVAL_US;
}

void telemetry_read(struct telemetry *telemetry)
{
    if (!telemetry->is_on)
        return;
    const struct nvml_reading now = nvml_read(&telemetry->nvml);
    struct nvml_reading *peak = &telemetry->peak;
    peak->clock_events |= now.clock_events;
    peak->power_w = fmax(peak->power_w, now.power_w);
#define KEEP_HIGHEST(member) peak->member = max_i64(peak->member, now.member)
    KEEP_HIGHEST(temperature_c);
    KEEP_HIGHEST(ecc_corrected);
    KEEP_HIGHEST(ecc_uncorrected);
    KEEP_HIGHEST(pcie_gen); /* an idle GPU lowers it to save power */
    KEEP_HIGHEST(pcie_gen_max);
    KEEP_HIGHEST(pcie_width);
    KEEP_HIGHEST(pcie_width_max);
    telemetry->next_reading_us = wall_clock_us() + READING_INTERVAL_US;
}

void telemetry_poll(struct telemetry *telemetry)
{
    if (telemetry->is_on && wall_clock_us() >= telemetry->next_reading_us)
        telemetry_read(telemetry);
}

/* Returns the number of runs, alike on all ranks; 0 after an error or a request to stop. */
static int64_t run_for(struct trial *trial, double duration_us, bool (*stop_requested)(void))
{
    const double deadline_us = wall_clock_us() + duration_us;
    for (int64_t runs = 1;; runs++) {
        trial_reset(trial);
        if (trial_rerun(trial) || team_any(trial->team, stop_requested()))
            return 0;
        if (!team_any(trial->team, wall_clock_us() < deadline_us))
            return runs;
    }
}

struct energy telemetry_measure_energy(const struct telemetry *telemetry, struct trial *trial,
                                       bool (*stop_requested)(void))
{
    if (!team_any(trial->team, nvml_millijoules(&telemetry->nvml) >= 0))
        return (struct energy){NAN};
    int64_t runs = run_for(trial, ENERGY_LEAD_IN_US, stop_requested);
    const int64_t before = nvml_millijoules(&telemetry->nvml);
    if (runs > 0)
        runs = run_for(trial, ENERGY_LOOP_US, stop_requested);
    if (runs == 0)
        return (struct energy){NAN, .stopped = !error_status(trial->error)};
    const int64_t after = nvml_millijoules(&telemetry->nvml);
    const bool has_counted = before >= 0 && after > before;
    return (struct energy){has_counted ? (double)(after - before) / (1e3 * (double)runs) : NAN};
}

void telemetry_close(struct telemetry *telemetry)
{
    nvml_close(&telemetry->nvml);
}
