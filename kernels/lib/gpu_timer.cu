#include "kernels/lib/process_gpu.h"

#include "kernels/core/launch.cuh"

/* L2's replacement is not strictly by age, so one pass of its size leaves some lines behind. */
constexpr int EVICTION_FACTOR = 4;
/* Tools that make launches synchronous would otherwise never see the stream released. */
constexpr double HOLD_SECONDS = 0.02;
constexpr uint64_t CLOCK_PROBE_NS = 10000;

struct SharedWithHost {
    volatile int released;
    double clock_mhz;
};

struct gpu_timer {
    cudaEvent_t start, stop;
    SharedWithHost *shared; /* pinned: the GPU reads and writes it in place */
    int4 *flush_buffer;
    int64_t flush_count;
};

/* Waits for the timer's next tick, which on some GPUs is a microsecond away. */
__device__ static uint64_t tick_after(uint64_t ns)
{
    uint64_t now;
    while ((now = now_ns()) <= ns) {
    }
    return now;
}

__global__ static void block_stream(const SharedWithHost *shared, uint64_t limit_ns)
{
    const uint64_t limit = now_ns() + limit_ns;
    while (!shared->released && now_ns() < limit) {
    }
}

__global__ static void probe_clock(SharedWithHost *shared)
{
    const uint64_t start = tick_after(now_ns());
    const int64_t cycles = clock64();
    const uint64_t end = tick_after(start + CLOCK_PROBE_NS);
    shared->clock_mhz = 1e3 * double(clock64() - cycles) / double(end - start);
}

int gpu_try_kernel(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, block_stream);
}

static void destroy_events(void *object)
{
    const auto *timer = static_cast<gpu_timer *>(object);
    cudaEventDestroy(timer->start);
    cudaEventDestroy(timer->stop);
}

gpu_timer *gpu_timer_create(scope *scope, bool evicts)
{
    auto *timer = static_cast<gpu_timer *>(scope_new(scope, sizeof(gpu_timer)));
    if (!timer)
        return nullptr;
    timer->flush_count =
        evicts ? EVICTION_FACTOR * gpu_current()->info.l2_bytes / int64_t(sizeof(int4)) : 1;
    timer->flush_buffer =
        static_cast<int4 *>(scope_alloc(scope, gpu_current(), timer->flush_count, sizeof(int4)));
    timer->shared =
        static_cast<SharedWithHost *>(scope_alloc_pinned(scope, 1, sizeof(SharedWithHost)));
    if (error_status(scope->error))
        return nullptr;
    gpu_set(gpu_current(), timer->flush_buffer, 1, timer->flush_count * sizeof(int4));
    GPU_TRY(gpu_current(), cudaEventCreate(&timer->start));
    GPU_TRY(gpu_current(), cudaEventCreate(&timer->stop));
    return static_cast<gpu_timer *>(scope_defer(scope, destroy_events, timer));
}

void gpu_timer_evict(gpu_timer *timer)
{
    int4 *flush_buffer = timer->flush_buffer;
    for_each(gpu_current(), timer->flush_count, [=] __device__(int64_t i) {
        const int4 words = flush_buffer[i];
        if ((words.x | words.y | words.z | words.w) == 0) /* never, but it keeps the load */
            flush_buffer[i].x = 1;
    });
}

void gpu_timer_restart(gpu_timer *timer)
{
    GPU_TRY(gpu_current(), cudaEventRecord(timer->start, gpu_current()->streams[STREAM_COMPUTE]));
}

void gpu_timer_hold(gpu_timer *timer, double seconds)
{
    timer->shared->released = 0;
    launch(gpu_current(), block_stream, {1, 1}, timer->shared, uint64_t(1e9 * seconds));
    gpu_timer_restart(timer);
}

void gpu_timer_start(gpu_timer *timer)
{
    gpu_timer_hold(timer, HOLD_SECONDS);
}

bool gpu_timer_is_holding(const gpu_timer *timer)
{
    const bool is_holding = cudaEventQuery(timer->start) == cudaErrorNotReady;
    if (is_holding)
        cudaGetLastError(); /* that answer is no failure */
    return is_holding;
}

double gpu_timer_stop_us(gpu_timer *timer)
{
    GPU_TRY(gpu_current(), cudaEventRecord(timer->stop, gpu_current()->streams[STREAM_COMPUTE]));
    timer->shared->released = 1;
    GPU_TRY(gpu_current(), cudaEventSynchronize(timer->stop));
    float milliseconds = 0;
    GPU_TRY(gpu_current(), cudaEventElapsedTime(&milliseconds, timer->start, timer->stop));
    return 1e3 * milliseconds;
}

double gpu_timer_clock_mhz(gpu_timer *timer)
{
    launch(gpu_current(), probe_clock, {1, 1}, timer->shared);
    gpu_synchronize(gpu_current(), STREAM_COMPUTE);
    return timer->shared->clock_mhz;
}
