#include "bench/config/estimate.h"

#include "bench/config/settings.h"

/* A set-up and its verification take a fixed time, and more for each byte of the case. */
static const double SECONDS_PER_SETUP = 0.5, SETUP_BYTES_PER_SECOND = 2e9;

struct case_memory estimate_memory(const struct plan_case *planned)
{
    if (planned->input_problem)
        return (struct case_memory){0};
    const struct settings *settings = &planned->settings;
    const struct footprint need = settings->workload->footprint(settings);
    return settings_traits(settings) & TRAIT_GPU
               ? (struct case_memory){need.in_space, need.on_host}
               : (struct case_memory){0, need.in_space + need.on_host};
}

double estimate_seconds(const struct plan_case *planned)
{
    const struct case_memory memory = estimate_memory(planned);
    const double setup = SECONDS_PER_SETUP + (memory.gpu + memory.host) / SETUP_BYTES_PER_SECOND;
    return setting_real(&planned->settings, "max_seconds") +
           (double)setting_count(&planned->settings, "setups") * setup;
}
