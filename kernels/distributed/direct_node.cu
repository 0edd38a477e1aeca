/* The kernels of direct.h for ranks that are all on one node, and the two-shot sum. */
#include "kernels/core/floats.cuh"
#include "kernels/distributed/direct.cuh"

struct OneNode {
    static constexpr bool SPANS_NODES = false;
};

const direct_launchers within_node = {launch_exchange<OneNode>, launch_one_shot<OneNode>};

constexpr int TWO_SHOT_THREADS = 1024;

/* A barrier of the blocks that have this number on all ranks. False after a timeout. */
__device__ static bool meet_ranks(const two_shot &call, uint64_t round)
{
    const auto signal = [&](int on_rank, int from_rank) {
        return reinterpret_cast<uint64_t *>(call.signals_on.of_rank[on_rank]) +
               blockIdx.x * MAX_NODE_RANKS + from_rank;
    };
    const int other = threadIdx.x;
    __syncthreads();
    if (other < call.ranks)
        send_signal(signal(other, call.rank), round);
    __syncwarp();
    return __syncthreads_and(other >= call.ranks ||
                             await_signal(signal(call.rank, other), round, call.limit));
}

/* Adds this rank's part of the packs in the order of the ranks, and gives every rank the sums. */
template <class T, int Size = Pack<T>::SIZE, class Pack = Pack<T, Size>>
__device__ static void sum_own_part(const two_shot &call, span packs)
{
    constexpr int IN_FLIGHT = 4;
    const span own = span_part(packs.count, call.ranks, call.rank);
    for (int64_t i = packs.first + own.first + thread_index(); i < packs.first + span_end(own);
         i += thread_count()) {
        Widened<T> sum[Size] = {};
        for (int first = 0; first < call.ranks; first += IN_FLIGHT) {
            Pack terms[IN_FLIGHT] = {};
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++)
                if (first + k < call.ranks)
                    terms[k] = reinterpret_cast<const Pack *>(call.send_on.of_rank[first + k])[i];
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++)
#pragma unroll
                for (int j = 0; j < Pack::SIZE; j++)
                    if (const Widened<T> term = terms[k].at[j]; first + k < call.ranks)
                        sum[j] = first + k ? sum[j] + term : term;
        }
        Pack rounded;
#pragma unroll
        for (int j = 0; j < Size; j++)
            rounded.at[j] = T(sum[j]);
        for (int rank = 0; rank < call.ranks; rank++)
            reinterpret_cast<Pack *>(call.receive_on.of_rank[rank])[i] = rounded;
    }
}

/* Each rank reads its part of all ranks' buffers, and writes that part of all. So it moves the
 * fewest bytes, and works in place too. */
template <class T>
__global__ static void __launch_bounds__(TWO_SHOT_THREADS)
    allreduce_two_shot(const __grid_constant__ two_shot call)
{
    const uint64_t round = call.rounds[blockIdx.x];
    /* Then all terms are there, and no rank needs the old sums. */
    if (has_given_up(call.limit) || !meet_ranks(call, round + 1))
        return;
    const reduction &sum = call.reduction;
    const bool is_aligned =
        (uintptr_t(sum.sendbuf) | uintptr_t(sum.recvbuf)) % sizeof(Pack<T>) == 0;
    const int64_t packs = is_aligned ? sum.count / Pack<T>::SIZE : 0,
                  packed = packs * Pack<T>::SIZE;
    sum_own_part<T>(call, {0, packs});
    if (packed < sum.count)
        sum_own_part<T, 1>(call, {packed, sum.count - packed});
    meet_ranks(call, round + 2); /* all sums are there, and no rank reads the terms any more */
    if (threadIdx.x == 0)
        call.rounds[blockIdx.x] = round + 2;
}

void two_shot_launch(gpu *gpu, stream_id stream, int max_blocks, const two_shot *call)
{
    const auto kernel =
        with_element<uint64_t>(type_of_dtype(call->reduction.dtype),
                               [](auto element) { return allreduce_two_shot<decltype(element)>; });
    const int64_t blocks = divide_up(int64_t(reduction_bytes(&call->reduction)),
                                     call->ranks * TWO_SHOT_THREADS * int64_t(sizeof(Pack<float>)));
    gpu_note(gpu,
             launch_on(gpu->streams[stream], kernel,
                       grid_within(blocks, max_blocks, TWO_SHOT_THREADS), *call),
             "a two-shot sum");
}
