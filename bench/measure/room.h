/* Whether a case fits in memory. */
#pragma once

#include "bench/place/job.h"
#include "kernels/workload.h"

/* This rank's share of its node's and its GPU's memory. */
struct room {
    const struct job *job;
    double host_bytes, gpu_bytes; /* of the whole node and GPU, before any case */
};

struct room room_survey(const struct job *job);

/* Collective over the job: skips a case that does not fit, with the reason. */
int room_require(const struct room *room, const struct settings *settings, struct error *error);
