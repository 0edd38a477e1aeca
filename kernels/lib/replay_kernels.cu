#include "kernels/lib/replay_kernels.h"

#include "kernels/distributed/device.cuh"

/* In cycles, since the GPU's timer may tick only once in a microsecond. */
static int64_t cycles_of(const gpu *gpu, double time_us)
{
    return int64_t(time_us * gpu->info.clock_mhz);
}

__device__ static void spin_for(int64_t cycles)
{
    for (const int64_t end = clock64() + cycles; clock64() < end;) {
    }
}

__global__ static void replay_work(int64_t cycles)
{
    spin_for(cycles);
}

void replay_work_gpu(gpu *gpu, double work_us)
{
    launch(gpu, replay_work, {1, 1}, cycles_of(gpu, work_us));
}

/* warp_allreduce, with work between its two halves. */
__global__ static void replay_sum(const mailboxes boxes, int count, int64_t cycles)
{
    if (boxes.ranks == 0)
        return spin_for(cycles);
    const SumRound sum(boxes, CHANNEL_IN_KERNELS);
    const int slots = sum.slots_for(count);
    for (int slot = threadIdx.x; slot < slots; slot += WARP)
        sum.contribute(slot, 0.0);
    spin_for(cycles);
    for (int slot = threadIdx.x; slot < slots; slot += WARP)
        sum.await_total<double>(slot, Sum());
    __syncwarp();
    if (threadIdx.x == 0)
        sum.close();
}

void replay_sum_gpu(const rb_comm *comm, int64_t count, double work_us)
{
    launch(comm->gpu, replay_sum, {1, WARP}, comm->direct.boxes, int(min_i64(count, CHANNEL_SLOTS)),
           cycles_of(comm->gpu, work_us));
}

__global__ static void __launch_bounds__(MAX_THREADS)
    replay_put(const flagged_halo halo, const double *x, int64_t cycles)
{
    put_halo(halo, x);
    if (thread_index() == 0)
        spin_for(cycles);
}

__global__ static void __launch_bounds__(MAX_THREADS)
    replay_take(const flagged_halo halo, int ghost_count)
{
    const Ghosts<double> ghosts = await_halo<double>(halo);
    await_each<double>(
        int(thread_index()), ghost_count, int(thread_count()), halo.limit,
        [&](int ghost) { return ghosts.expect(ghost); }, [](int, double) {});
    ghosts.close();
}

void replay_halo_gpu(const rb_comm *comm, flagged_halo halo, const double *x, int64_t put_count,
                     int64_t ghost_count, double work_us)
{
    const auto grid_for = [=](int64_t items) {
        return grid_within(divide_up(items, MAX_THREADS), comm->direct.max_waiting_blocks,
                           MAX_THREADS);
    };
    launch(comm->gpu, replay_put, grid_for(put_count), halo, x, cycles_of(comm->gpu, work_us));
    launch(comm->gpu, replay_take, grid_for(ghost_count), halo, int(ghost_count));
}
