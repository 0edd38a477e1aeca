/*
 * The kernels of a halo exchange and of a one-shot allreduce. A `Network` says how they reach the
 * ranks of other nodes. Where it has SPANS_NODES, it has these on the GPU:
 *
 *   signal(address, value, rank)                              sets a word on that rank
 *   put_chunk(target, source, bytes, signal, round, rank)     by a block
 *   acknowledge(signal, round)   after a wait for the signal: makes its data visible
 *   complete_puts()              by a block: the sources of its puts may be written again
 */
#pragma once

#include "kernels/core/element.h"
#include "kernels/distributed/device.cuh"
#include "kernels/distributed/direct.h"
#include "kernels/distributed/keys.h"

constexpr int EXCHANGE_THREADS = 512;

template <class Unit>
__device__ inline void copy_units(char *target, const char *source, int64_t bytes)
{
    constexpr int IN_FLIGHT = 4;
    const int64_t count = bytes / int64_t(sizeof(Unit));
    for (int64_t first = threadIdx.x; first < count; first += IN_FLIGHT * EXCHANGE_THREADS) {
        Unit units[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (const int64_t i = first + k * EXCHANGE_THREADS; i < count)
                units[k] = reinterpret_cast<const Unit *>(source)[i];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (const int64_t i = first + k * EXCHANGE_THREADS; i < count)
                reinterpret_cast<Unit *>(target)[i] = units[k];
    }
}

/* By a block, in the widest unit that fits. */
__device__ inline void copy_chunk(char *target, const char *source, int64_t bytes)
{
    const uintptr_t all = uintptr_t(target) | uintptr_t(source) | uintptr_t(bytes);
    if (all % sizeof(int4) == 0)
        copy_units<int4>(target, source, bytes);
    else if (all % sizeof(int2) == 0)
        copy_units<int2>(target, source, bytes);
    else if (all % sizeof(int) == 0)
        copy_units<int>(target, source, bytes);
    else
        copy_units<char>(target, source, bytes);
}

/* The first block speaks for the rank, and every block waits. False after a timeout. */
template <class Network>
__device__ inline bool meet_neighbours(const direct_exchange &exchange, uint64_t round)
{
    for (int i = threadIdx.x; i < exchange.route_count && blockIdx.x == 0; i += blockDim.x) {
        const direct_route &to = exchange.routes[i];
        if (to.node_rank >= 0)
            send_signal(&to.peer_signals->ready, round);
        else if constexpr (Network::SPANS_NODES)
            Network::signal(&to.peer_signals->ready, round, to.route.message.peer);
    }
    __syncthreads();
    bool have_come = true;
    for (int i = threadIdx.x; i < exchange.route_count; i += blockDim.x)
        have_come &= await_signal(&exchange.signals[i].ready, round, exchange.limit);
    return __syncthreads_and(have_come);
}

/* The blocks take the chunks of all messages in turn. */
template <class Network>
__device__ inline void put_chunks(const direct_exchange &exchange, uint64_t round)
{
    unsigned turn = 0;
    for (const direct_route *to = exchange.routes; to < exchange.routes + exchange.route_count;
         to++) {
        const message &message = to->route.message;
        const int64_t step = chunk_bytes(message.send_bytes);
        for (int chunk = 0, chunks = chunk_count(message.send_bytes); chunk < chunks; chunk++) {
            if (turn++ % gridDim.x != blockIdx.x)
                continue;
            const int64_t first = chunk * step, bytes = min_i64(step, message.send_bytes - first);
            const char *source = exchange.send + message.send_offset + first;
            const size_t offset = to->route.peer_receive_offset + first;
            uint64_t *signal = to->peer_signals->arrived + chunk;
            if (to->node_rank >= 0) {
                copy_chunk(exchange.receive_on.of_rank[to->node_rank] + offset, source, bytes);
                __syncthreads();
                if (threadIdx.x == 0)
                    send_signal(signal, round);
            } else if constexpr (Network::SPANS_NODES) {
                Network::put_chunk(exchange.receive + offset, source, bytes, signal, round,
                                   message.peer);
            }
        }
    }
    if constexpr (Network::SPANS_NODES)
        Network::complete_puts(); /* the next kernel may overwrite what was sent */
}

template <class Network>
__device__ inline void await_chunks(const direct_exchange &exchange, uint64_t round)
{
    for (int i = threadIdx.x; i < exchange.route_count * MAX_CHUNKS; i += blockDim.x) {
        const direct_route &from = exchange.routes[i / MAX_CHUNKS];
        uint64_t *signal = exchange.signals[i / MAX_CHUNKS].arrived + i % MAX_CHUNKS;
        if (i % MAX_CHUNKS >= chunk_count(from.route.message.receive_bytes) ||
            !await_signal(signal, round, exchange.limit))
            continue;
        if constexpr (Network::SPANS_NODES)
            Network::acknowledge(signal, round);
    }
}

/* A rank tells its neighbours that it is ready, waits until they are, puts each message in chunks,
 * and waits for the signals of the chunks that it receives. Only neighbours wait for each other. */
template <class Network>
__global__ void __launch_bounds__(EXCHANGE_THREADS)
    exchange_halo(const __grid_constant__ direct_exchange exchange)
{
    const uint64_t round = exchange.rounds[blockIdx.x] + 1;
    if (has_given_up(exchange.limit) || !meet_neighbours<Network>(exchange, round))
        return;
    if (threadIdx.x == 0)
        exchange.rounds[blockIdx.x] = round;
    if (!exchange.send)
        return;
    put_chunks<Network>(exchange, round);
    if (blockIdx.x == 0)
        await_chunks<Network>(exchange, round);
}

template <class Network>
void launch_exchange(gpu *gpu, const direct_exchange *exchange)
{
    gpu_note(gpu,
             launch_on(gpu->streams[STREAM_COMM], exchange_halo<Network>,
                       {unsigned(exchange->blocks), EXCHANGE_THREADS}, *exchange),
             "a halo exchange");
}

/* Any reduction, on terms of 64 bits: floats are added as doubles, and extremes are keys. */
struct Terms {
    const reduction &of;

    __device__ bool is_real_sum() const
    {
        return of.op == COMM_SUM && of.dtype != DTYPE_I64;
    }

    __device__ int64_t load(int64_t i) const
    {
        return of.op != COMM_SUM ? key_encode(&of, i)
               : is_real_sum()   ? same_bits<int64_t>(element_load(of.dtype, of.sendbuf, i))
                                 : static_cast<const int64_t *>(of.sendbuf)[i];
    }

    __device__ void store(int64_t i, int64_t total) const
    {
        if (of.op != COMM_SUM)
            key_decode(&of, i, total);
        else if (is_real_sum())
            element_store(of.dtype, of.recvbuf, i, same_bits<double>(total));
        else
            static_cast<int64_t *>(of.recvbuf)[i] = total;
    }

    __device__ int64_t operator()(int64_t a, int64_t b) const
    {
        return of.op != COMM_SUM ? max_i64(a, b)
               : is_real_sum()   ? same_bits<int64_t>(same_bits<double>(a) + same_bits<double>(b))
                                 : int64_t(uint64_t(a) + uint64_t(b));
    }
};

/* From a slot's total over the node to that over all nodes. Partners combine their totals in the
 * same order, so all ranks still have the same bits. */
template <class Network>
__device__ inline int64_t total_over_nodes(const SumRound &sum, const doubling &doubling, int slot,
                                           int64_t total, Terms terms)
{
    const mailboxes &boxes = sum.boxes;
    const auto offset = [&](int source) { return sum.offset(boxes.sources - 1 - source, slot); };
    const auto receive = [&](int source) {
        return await_one(Awaited<int64_t>(boxes.own + offset(source), sum.round), boxes.limit);
    };
    const auto send = [&](int source, int rank) {
        const auto flagged = Flagged<int64_t>::of(total, sum.round);
        Network::signal(boxes.own + offset(source), flagged.low, rank);
        Network::signal(boxes.own + offset(source) + 1, flagged.high, rank);
    };
    if (boxes.rank > 0)
        return receive(SOURCE_OF_RESULT);
    if (doubling.is_folded) {
        send(SOURCE_OF_FOLD, doubling.fold_partner);
        total = receive(SOURCE_OF_RESULT);
    } else {
        if (doubling.fold_partner >= 0)
            total = terms(total, receive(SOURCE_OF_FOLD));
        for (int step = 0; step < doubling.steps; step++) {
            send(SOURCE_OF_FIRST_STEP + step, doubling.partners[step]);
            const int64_t theirs = receive(SOURCE_OF_FIRST_STEP + step);
            total = doubling.node >> step & 1 ? terms(theirs, total) : terms(total, theirs);
        }
        if (doubling.fold_partner >= 0)
            send(SOURCE_OF_RESULT, doubling.fold_partner);
    }
    for (int rank = 1; rank < boxes.ranks; rank++)
        put(boxes.of_rank[rank] + offset(SOURCE_OF_RESULT), total, sum.round);
    return total;
}

/* Every rank puts its terms into all mailboxes, and combines those in its own. It needs no barrier,
 * and takes any buffers. The next one-shot sum may start early, since two fit on an SM.
 * The solvers' case has a kernel without the branches on type and op. */
template <class Network, bool SumsDoubles>
__global__ void __launch_bounds__(CHANNEL_SLOTS, 2)
    allreduce_one_shot(const __grid_constant__ one_shot call)
{
    __shared__ uint64_t *of_rank[MAX_NODE_RANKS];
    if (threadIdx.x < call.boxes.ranks)
        of_rank[threadIdx.x] = call.boxes.of_rank[threadIdx.x];
    __syncthreads();
    wait_for_last_kernel(true);
    reduction of = call.reduction;
    if constexpr (SumsDoubles) {
        of.dtype = DTYPE_F64;
        of.op = COMM_SUM;
    }
    const Terms terms = {of};
    const int64_t count = call.reduction.count;
    SumRound sum(call.boxes, blockIdx.x);
    sum.of_rank = of_rank;
    for (int64_t i = thread_index(); i - threadIdx.x < count; i += thread_count(), sum.round++) {
        bool has_term = i < count;
        const int64_t term = has_term ? terms.load(i) : 0;
#pragma unroll 1
        for (int slot = threadIdx.x; has_term || slot < sum.slots_for(0); slot += blockDim.x) {
            sum.contribute(slot, term);
            int64_t total = sum.await_total<int64_t>(slot, terms);
            if constexpr (Network::SPANS_NODES)
                total = total_over_nodes<Network>(sum, call.doubling, slot, total, terms);
            if (has_term)
                terms.store(i, total);
            has_term = false;
        }
        __syncthreads();
        if (threadIdx.x == 0)
            sum.close();
    }
}

template <class Network>
void launch_one_shot(gpu *gpu, stream_id stream, int blocks, int threads, const one_shot *call)
{
    launch_dependent_on(gpu, stream, stream == STREAM_COMPUTE,
                        call->reduction.dtype == DTYPE_F64 && call->reduction.op == COMM_SUM
                            ? allreduce_one_shot<Network, true>
                            : allreduce_one_shot<Network, false>,
                        {unsigned(blocks), unsigned(threads)}, *call);
}
