/*
 * A GPU and the streams that work is queued on, without CUDA's headers. Calls that queue work
 * return nothing: the first failure is kept, so that ranks stay in step, until it is asked for.
 */
#pragma once

#include "kernels/core/error.h"

BEGIN_C

struct gpu_info {
    char name[256];
    char uuid[48];   /* GPU-xxxxxxxx-...; a MIG instance has its own */
    char bus_id[32]; /* 0000:3b:00.0, in lower case */
    int capability;  /* 90 for sm_90 */
    int sm_count, threads_per_sm, clock_mhz;
    int max_shared_bytes; /* of a thread block */
    int64_t memory_bytes, l2_bytes;
};

/* Kernels run in order on the compute stream. Transports use the communication stream to overlap
 * with them. */
enum stream_id { STREAM_COMPUTE, STREAM_COMM };

/* What CUDA says of a kernel with one block size. Asking takes longer than a launch. */
struct kernel_facts {
    const void *kernel;
    int threads, resident_blocks;
    bool can_start_early; /* by programmatic dependent launch */
};

struct gpu {
    struct gpu_info info;
    rb_stream streams[2]; /* a public call puts its caller's stream in the first */
    rb_stream own_streams[2];
    struct CUevent_st *join_event, *throttle_events[2];
    unsigned throttle_count, kernel_count;
    size_t freed_bytes;
    struct kernel_facts kernels[32];
    struct error first_error;
    const volatile unsigned *has_timed_out; /* set by a kernel that waits for a rank; or NULL */
    bool has_launched_graph;                /* since the host last waited for the compute stream */
    int jobs;        /* that share it under MPS, by RANKBENCH_JOBS_PER_GPU; 0 if unknown */
    int other_ranks; /* of this job, whose kernels run on it under MPS */
};

/* This rank's part of the GPU's SMs, or of its L2 or memory. */
static inline int64_t gpu_part_of(const struct gpu *gpu, int64_t whole)
{
    return max_i64(1, whole / max_i64(1, gpu->jobs) / (1 + gpu->other_ranks));
}

/* In place of a GPU, wherever a call takes one to say where memory lies or work runs. */
#define HOST ((struct gpu *)0)

/* Makes streams on the thread's current GPU. Of the info, it fills in only what launches need. */
GPU_CODE int gpu_init(struct gpu *gpu, struct error *error);
GPU_CODE void gpu_release(struct gpu *gpu);

/* All of the info, which takes a millisecond. */
GPU_CODE int gpu_describe(int index, struct gpu_info *info, struct error *error);

/* Whether the kernels of other processes can run beside this one's, and not only in turns. */
GPU_CODE bool gpu_has_mps(void);

/* These keep a failure: of a library, of CUDA's runtime, and of a public call. */
GPU_CODE void gpu_fail(struct gpu *gpu, const char *call, const char *cause);
GPU_CODE void gpu_note(struct gpu *gpu, int cuda_error, const char *call);
GPU_CODE void gpu_note_status(struct gpu *gpu, rb_status status, const char *call);
#define GPU_TRY(gpu, call) gpu_note(gpu, call, #call)
#define RB_TRY(gpu, call) gpu_note_status(gpu, call, #call)

/* Moves the failure that was kept to `error`, and returns that error's status. */
GPU_CODE int gpu_take_error(struct gpu *gpu, struct error *error);

/* NULL when memory is out. HOST gives pinned host memory. */
GPU_CODE void *gpu_alloc(const struct gpu *gpu, size_t bytes);
GPU_CODE void gpu_free(void *memory);
GPU_CODE void gpu_free_pinned(void *memory);
GPU_CODE int64_t gpu_free_bytes(struct gpu *gpu);

GPU_CODE void gpu_copy(struct gpu *gpu, enum stream_id stream, void *target, const void *source,
                       size_t bytes);
GPU_CODE void gpu_set(struct gpu *gpu, void *target, int byte, size_t bytes);

/* The host waits for a stream. */
GPU_CODE void gpu_synchronize(struct gpu *gpu, enum stream_id stream);

/* What is queued on `stream` from now on starts after what the other stream holds now. */
GPU_CODE void gpu_stream_join(struct gpu *gpu, enum stream_id stream);

/*
 * For a host that queues a solver's steps ahead, after each batch. It waits for the batch before
 * this one, and tells whether a kernel has set the pinned `stopped_at` to one of the first
 * `checked` steps. The earlier batches must have checked those, so every rank gets the same answer.
 */
GPU_CODE bool gpu_has_stopped(struct gpu *gpu, const volatile int64_t *stopped_at, int64_t checked);

GPU_CODE struct kernel_facts gpu_kernel_facts(struct gpu *gpu, const void *kernel, int threads);

/* For a caller without a struct gpu. It asks CUDA each time. */
GPU_CODE bool kernel_can_start_early(const void *kernel);

/* Between the first two, work for the compute stream is recorded in a CUDA graph and not run, and
 * the host must not wait for the GPU. The end gives NULL after a failure. */
GPU_CODE void gpu_capture_begin(struct gpu *gpu);
GPU_CODE void *gpu_capture_end(struct gpu *gpu);
GPU_CODE void gpu_graph_launch(struct gpu *gpu, void *graph);
GPU_CODE void gpu_graph_destroy(void *graph);

END_C
