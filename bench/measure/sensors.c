/* The names, signatures and constants are those of NVIDIA's nvml.h, from CUDA 11.8 to 13.0. */
#include "bench/measure/sensors.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { NVML_SUCCESS = 0, NVML_TEMPERATURE_GPU = 0, NVML_VOLATILE_ECC = 0 };
enum { NVML_MEMORY_ERROR_TYPE_CORRECTED = 0, NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1 };

static const struct {
    uint64_t bit;
    const char *word;
} CLOCK_EVENTS[] = {
    {0x04, "power-cap"},  {0x08, "hw-slowdown"}, {0x20, "sw-thermal"},
    {0x40, "hw-thermal"}, {0x80, "power-brake"},
};

static void *find_query(const struct nvml *nvml, const char *name)
{
    return nvml->device ? dlsym(nvml->library, name) : NULL;
}

static int64_t query_unsigned(const struct nvml *nvml, const char *name)
{
    int (*query)(void *, unsigned *) = find_query(nvml, name);
    unsigned value = 0;
    return query && query(nvml->device, &value) == NVML_SUCCESS ? (int64_t)value : -1;
}

static int64_t query_long(const struct nvml *nvml, const char *name)
{
    int (*query)(void *, unsigned long long *) = find_query(nvml, name);
    unsigned long long value = 0;
    return query && query(nvml->device, &value) == NVML_SUCCESS ? (int64_t)value : -1;
}

static int64_t query_temperature(const struct nvml *nvml)
{
    int (*query)(void *, int, unsigned *) = find_query(nvml, "nvmlDeviceGetTemperature");
    unsigned value = 0;
    return query && query(nvml->device, NVML_TEMPERATURE_GPU, &value) == NVML_SUCCESS
               ? (int64_t)value
               : -1;
}

static int64_t query_ecc_errors(const struct nvml *nvml, int type)
{
    int (*query)(void *, int, int, unsigned long long *) =
        find_query(nvml, "nvmlDeviceGetTotalEccErrors");
    unsigned long long value = 0;
    return query && query(nvml->device, type, NVML_VOLATILE_ECC, &value) == NVML_SUCCESS
               ? (int64_t)value
               : -1;
}

/* The driver of CUDA 11.8 has only the second name, which CUDA 13.0 deprecates. */
static uint64_t query_clock_events(const struct nvml *nvml)
{
    int64_t events = query_long(nvml, "nvmlDeviceGetCurrentClocksEventReasons");
    if (events < 0)
        events = query_long(nvml, "nvmlDeviceGetCurrentClocksThrottleReasons");
    return (uint64_t)max_i64(events, 0);
}

struct nvml_reading nvml_read(const struct nvml *nvml)
{
    /* These two first: they change soonest once the GPU is idle. */
    const uint64_t clock_events = query_clock_events(nvml);
    const int64_t milliwatts = query_unsigned(nvml, "nvmlDeviceGetPowerUsage");
    return (struct nvml_reading){
        .clock_events = clock_events,
        .power_w = milliwatts < 0 ? NAN : (double)milliwatts / 1e3,
        .temperature_c = query_temperature(nvml),
        .ecc_corrected = query_ecc_errors(nvml, NVML_MEMORY_ERROR_TYPE_CORRECTED),
        .ecc_uncorrected = query_ecc_errors(nvml, NVML_MEMORY_ERROR_TYPE_UNCORRECTED),
        .pcie_gen = query_unsigned(nvml, "nvmlDeviceGetCurrPcieLinkGeneration"),
        .pcie_gen_max = query_unsigned(nvml, "nvmlDeviceGetMaxPcieLinkGeneration"),
        .pcie_width = query_unsigned(nvml, "nvmlDeviceGetCurrPcieLinkWidth"),
        .pcie_width_max = query_unsigned(nvml, "nvmlDeviceGetMaxPcieLinkWidth"),
    };
}

int64_t nvml_millijoules(const struct nvml *nvml)
{
    return query_long(nvml, "nvmlDeviceGetTotalEnergyConsumption");
}

const char *nvml_format_clock_events(uint64_t events, char text[CLOCK_EVENTS_TEXT_SIZE])
{
    text[0] = '\0';
    for (size_t i = 0, used = 0; i < COUNT_OF(CLOCK_EVENTS); i++, used = strlen(text))
        if (events & CLOCK_EVENTS[i].bit)
            snprintf(text + used, CLOCK_EVENTS_TEXT_SIZE - used, "%s%s", used ? " " : "",
                     CLOCK_EVENTS[i].word);
    return text;
}
