/* A GPU's sensors and counters, from the driver's NVML. It is loaded at run time, so a build needs
 * neither its header nor its library. */
#pragma once

#include "kernels/core/error.h"

/* Zeroed, it has no device, and all that it reads is unknown. */
struct nvml {
    void *library, *device;
};

/* NaN and -1 stand for "unknown": a GPU or a driver may lack any of these. */
struct nvml_reading {
    uint64_t clock_events; /* NVML's mask of reasons; 0 if unknown */
    double power_w;
    int64_t temperature_c;
    int64_t ecc_corrected, ecc_uncorrected; /* since the driver loaded */
    int64_t pcie_gen, pcie_gen_max, pcie_width, pcie_width_max;
};

enum { CLOCK_EVENTS_TEXT_SIZE = 64 };

/* Under MIG a bus id finds the whole GPU, which has the sensors that an instance lacks. */
int nvml_open(struct nvml *nvml, const char *bus_id, struct error *error);
void nvml_close(struct nvml *nvml);

struct nvml_reading nvml_read(const struct nvml *nvml);

/* Since the driver loaded, or -1. The counter moves only about ten times a second. */
int64_t nvml_millijoules(const struct nvml *nvml);

/* The reasons that mean heat or a lack of power, as words with spaces between. Returns `text`. */
const char *nvml_format_clock_events(uint64_t events, char text[CLOCK_EVENTS_TEXT_SIZE]);
