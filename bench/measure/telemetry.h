/* What this rank's GPU reports during a case, if the case asks. Nothing is read within a sample. */
#pragma once

#include "bench/measure/sensors.h"
#include "bench/place/rank_place.h"
#include "kernels/workload.h"

struct telemetry {
    const struct rank_place *place;
    struct nvml nvml;
    bool has_tried_nvml, has_warned;

    /* Of the running case, over all its set-ups so far. */
    bool is_on;
    double next_reading_us;
    struct nvml_reading peak; /* the highest of each number, and every clock event */
};

void telemetry_begin_case(struct telemetry *telemetry);

/* Collective, before a set-up's samples. Without NVML, rank 0 warns once and the case goes on. */
void telemetry_start(struct telemetry *telemetry, const struct trial *trial);

/* Between samples: reads about once a second. */
void telemetry_poll(struct telemetry *telemetry);

/* Reads now. */
void telemetry_read(struct telemetry *telemetry);

struct energy {
    double joules; /* of one run on this rank's GPU; NaN if unknown */
    bool stopped;
};

/* Collective: runs the variant for some seconds. An error goes to the trial's. */
struct energy telemetry_measure_energy(const struct telemetry *telemetry, struct trial *trial,
                                       bool (*stop_requested)(void));

void telemetry_close(struct telemetry *telemetry);
