/* Where one rank runs. Plain bytes, so that ranks can send it to each other. */
#pragma once

#include "kernels/core/gpu.h"

struct rank_place {
    char host[256];
    int node;            /* counts from 0, in rank order */
    struct gpu_info gpu; /* zeroed without a GPU */
    char cpu_model[128];
    char numa[128], cpus[2048]; /* OS indices, as 0-7,64-71 */
    int cores, processors;      /* in `cpus` */
    int threads;                /* OpenMP's */
    int node_cores, node_gpus;  /* all of its node's cores, and the GPUs that the job sees there */
    bool shares_cores, far_from_gpu;
    bool changed_gpu;                   /* it had opened another before MPI_Init */
    bool cores_unbound, memory_unbound; /* the system refused */
    int64_t cache_bytes;                /* the last-level caches above its cores */
};
