#include "tests/stress/rounds.h"

#include "kernels/distributed/resident.cuh"

/* Fibonacci hashing: the high bits of neighbouring rounds have nothing in common. */
__device__ static unsigned scramble(uint64_t round, int stream)
{
    return unsigned((round * 64 + stream + 1) * 0x9e3779b97f4a7c15ULL >> 40);
}

/* One rank at a time is late: often by microseconds, and now and then by a millisecond. */
__device__ static void dawdle(const stress &stress, uint64_t round)
{
    const unsigned chance = scramble(round * round, 0);
    if (round / 4096 % stress.ranks != unsigned(stress.rank) || chance % 16 ||
        blockIdx.x != scramble(round, 1) % gridDim.x || threadIdx.x / WARP != round % 8)
        return;
    const uint64_t end = now_ns() + scramble(round, 2) % (chance % 4096 ? 20'000 : 1'000'000);
    while (now_ns() < end)
        ;
}

/* Both halves of its 64 bits change with the round, since they travel apart. */
__device__ static double value_of(uint64_t round, double weight, double ones = 1)
{
    return weight * (1 + scramble(round, 3)) * 1024 + ones * (scramble(round, 4) % 1024);
}

__device__ static double term_of(uint64_t round, int rank, int i)
{
    return value_of(round, row_weight(i) + rank);
}

__device__ static double total_of(uint64_t round, int ranks, int i)
{
    return value_of(round, row_weight(i) * ranks + ranks * (ranks - 1) / 2, ranks);
}

__device__ static void expect(const stress &stress, double found, double expected)
{
    if (found != expected)
        atomicAdd(&stress.counts->wrong_values, 1);
}

__device__ static void check_round(const stress &s, uint64_t round)
{
    for (int i = threadIdx.x; i < s.rows; i += blockDim.x)
        expect(s, s.y[i], value_of(round, s.of_weights[i], s.of_ones[i]));
    for (int i = threadIdx.x; i < s.term_count; i += blockDim.x)
        expect(s, s.totals[i], total_of(round, s.ranks, i));
    const int count = s.message_count;
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
        expect(s, s.received[i], term_of(round, (s.rank + s.ranks - 1) % s.ranks, count + i));
        expect(s, s.received[count + i], term_of(round, (s.rank + 1) % s.ranks, i));
    }
}

__global__ static void __launch_bounds__(MAX_THREADS) step(const stress s, const mailboxes boxes)
{
    const uint64_t round = s.counts->rounds;
    dawdle(s, round);
    if (round > 0)
        check_round(s, round - 1);
    __syncthreads();
    for (int i = threadIdx.x; i < s.rows; i += blockDim.x)
        s.x[i] = value_of(round, row_weight(s.first_row + i));
    for (int i = threadIdx.x; i < s.term_count; i += blockDim.x)
        s.terms[i] = term_of(round, s.rank, i);
    for (int i = threadIdx.x; i < 2 * s.message_count; i += blockDim.x)
        s.sent[i] = term_of(round, s.rank, i);
    if (threadIdx.x == 0)
        s.counts->rounds = round + 1;

    /* The number of terms changes, so some slots lie unused for a while. */
    const int count = 1 + scramble(round, 5) % 3;
    if (boxes.ranks == 0 || threadIdx.x >= WARP)
        return;
    double *own = s.totals + s.term_count;
    own[threadIdx.x] = term_of(round, s.rank, threadIdx.x);
    warp_allreduce<Sum>(boxes, own, count);
    if (threadIdx.x < count)
        expect(s, own[threadIdx.x], total_of(round, s.ranks, threadIdx.x));
}

void stress_step(gpu *gpu, const stress *stress, const mailboxes *boxes)
{
    launch(gpu, step, {1, MAX_THREADS}, *stress, *boxes);
}

/* In the order of jor's sweeps, where an exchange travels beside a sum. */
__global__ static void __launch_bounds__(RESIDENT_THREADS, 1)
    stay_resident(const __grid_constant__ resident_matrix plan,
                  const __grid_constant__ resident_stress run)
{
    const stress &s = run.stress;
    ResidentBlock<double> block(plan);
    double *x = block.factor;
    const uint64_t first = s.counts->rounds;
    block.begin(false);
    for (uint64_t round = first; round < first + run.rounds; round++) {
        dawdle(s, round);
        __syncthreads();
        for (int row = threadIdx.x; row < block.rows; row += blockDim.x)
            x[row] = value_of(round, row_weight(s.first_row + plan.order[block.first_row + row]));
        double sum[] = {threadIdx.x == 0 ? term_of(round, s.rank, 0) : 0};
        block.contribute<Sum, 0>(sum);
        block.exchange();
        block.await_totals<Sum, 0>(sum);
        expect(s, sum[0], gridDim.x * total_of(round, s.ranks, 0));
        block.multiply([&](int row, double product) {
            const int i = plan.order[block.first_row + row];
            expect(s, product, value_of(round, s.of_weights[i], s.of_ones[i]));
        });
    }
    block.end();
    if (thread_index() == 0)
        s.counts->rounds = first + run.rounds;
}

const void *stress_resident_kernel()
{
    return reinterpret_cast<const void *>(stay_resident);
}
