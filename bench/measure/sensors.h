/* A GPU's sensors and counters, from NVML. */
#pragma once

#include "kernels/distributed/nvml.h"

/* NaN and -1 stand for "unknown": a GPU or a driver may lack any of these. */
struct nvml_reading {
    uint64_t clock_events; /* NVML's mask of reasons; 0 if unknown */
    double power_w;
    int64_t temperature_c;
    int64_t ecc_corrected, ecc_uncorrected; /* since the driver loaded */
    int64_t pcie_gen, pcie_gen_max, pcie_width, pcie_width_max;
};

enum { CLOCK_EVENTS_TEXT_SIZE = 64 };

struct nvml_reading nvml_read(const struct nvml *nvml);

/* Since the driver loaded, or -1. The counter moves only about ten times a second. */
int64_t nvml_millijoules(const struct nvml *nvml);

/* The reasons that mean heat or a lack of power, as words with spaces between. Returns `text`. */
const char *nvml_format_clock_events(uint64_t events, char text[CLOCK_EVENTS_TEXT_SIZE]);
