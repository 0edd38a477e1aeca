/*
 * How kernels communicate: they put a halo, contribute to a sum, and wait. Only what PTX's memory
 * model promises at system scope is used, between GPUs that have native atomics. There are two
 * ways:
 *
 *   flagged values   A 64-bit word holds 32 bits of data and the number of its round. It is stored
 *                    and loaded whole by relaxed operations, so data that has the right number is
 *                    the right data, and no fence is needed. This is NCCL's LL protocol.
 *   signals          Plain stores, a barrier of the block, and a release; then an acquire, a
 *                    barrier, and plain loads. This suits long messages.
 *
 * Rounds take two buffers in turn. A rank sends round k + 2 only after it has received round k + 1,
 * which the other rank sent after it had read round k. The counters are on the GPU, so a CUDA graph
 * can be replayed.
 *
 * A block that waits for another rank holds its SM. Ranks may share a GPU, so a kernel has at most
 * `max_waiting_blocks` such blocks (comm.h), and does not let a larger kernel start early.
 */
#pragma once

#include "kernels/distributed/device.h"
#include "kernels/primitives/reduce/block.cuh"

__device__ inline unsigned load_flag(const unsigned *flag)
{
    unsigned value;
    asm volatile("ld.relaxed.sys.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
    return value;
}

__device__ inline void set_flag(unsigned *flag)
{
    asm volatile("st.relaxed.sys.u32 [%0], 1;" ::"l"(flag) : "memory");
}

/* False if it gave up. The host then learns of it, and the results mean nothing. */
template <class Condition>
__device__ inline bool wait_until(const wait_limit &limit, Condition holds)
{
    constexpr unsigned POLLS_BETWEEN_CLOCKS = 64;
    uint64_t deadline = 0;
#pragma unroll 1
    for (unsigned polls = 1; !holds(); polls++) {
        if (polls % POLLS_BETWEEN_CLOCKS || !limit.has_expired)
            continue;
        if (load_flag(limit.has_expired))
            return false;
        if (deadline == 0) {
            deadline = now_ns() + limit.ns;
        } else if (now_ns() > deadline) {
            set_flag(limit.tells_host);
            set_flag(limit.has_expired);
        }
    }
    return true;
}

/* For all threads of a block. A rank that has given up must send no more signals: another rank
 * could take a later round's for the one that it still awaits. */
__device__ inline bool has_given_up(const wait_limit &limit)
{
    return __syncthreads_or(threadIdx.x == 0 && load_flag(limit.has_expired));
}

/* One thread calls it, after a barrier behind the block's stores. */
__device__ inline void send_signal(uint64_t *signal, uint64_t round)
{
    asm volatile("st.release.sys.global.u64 [%0], %1;" ::"l"(signal), "l"(round) : "memory");
}

__device__ inline bool await_signal(const uint64_t *signal, uint64_t round, const wait_limit &limit)
{
    return wait_until(limit, [=] {
        uint64_t value;
        asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(signal) : "memory");
        return value >= round;
    });
}

/* A value of 4 or 8 bytes. Two words travel as a vector, which is not atomic: each has its flag. */
template <class T>
struct Flagged {
    static constexpr int WORDS = sizeof(T) / 4;
    uint64_t low, high;

    __device__ static Flagged of(T value, unsigned round)
    {
        const uint64_t bits = same_bits<std::make_unsigned_t<SignedBits<T>>>(value);
        const uint64_t flag = uint64_t(round) << 32;
        return {flag | uint32_t(bits), flag | bits >> 32};
    }

    __device__ static Flagged load(const uint64_t *words)
    {
        Flagged found;
        if constexpr (WORDS == 1) {
            asm volatile("ld.relaxed.sys.global.u64 %0, [%1];"
                         : "=l"(found.low)
                         : "l"(words)
                         : "memory");
            found.high = found.low;
        } else {
            asm volatile("ld.relaxed.sys.global.v2.u64 {%0, %1}, [%2];"
                         : "=l"(found.low), "=l"(found.high)
                         : "l"(words)
                         : "memory");
        }
        return found;
    }

    __device__ void store(uint64_t *words) const
    {
        if constexpr (WORDS == 1)
            asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(words), "l"(low) : "memory");
        else
            asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(words), "l"(low),
                         "l"(high)
                         : "memory");
    }

    __device__ bool is_of(unsigned round) const
    {
        return low >> 32 == round && high >> 32 == round;
    }

    __device__ T value() const
    {
        return same_bits<T>(SignedBits<T>(high << 32 | uint32_t(low)));
    }
};

template <class T>
__device__ inline void put(uint64_t *words, T value, unsigned round)
{
    Flagged<T>::of(value, round).store(words);
}

/* A value that is on its way. Zeroed, it has come, and is 0. */
template <class T>
struct Awaited {
    const uint64_t *words;
    unsigned round;
    Flagged<T> found;

    Awaited() = default;

    __device__ Awaited(const uint64_t *words, unsigned round)
        : words(words), round(round), found(Flagged<T>::load(words))
    {
    }

    __device__ bool has_come() const
    {
        return found.is_of(round);
    }
};

/* Their first loads overlap. Each is then polled alone, since the shortest loop sees it soonest.
 * After a timeout, each is all ones, which is a NaN. */
template <class T, int Count>
__device__ inline void await_all(Awaited<T> (&all)[Count], const wait_limit &limit)
{
#pragma unroll
    for (Awaited<T> &one : all)
        if (!one.has_come() && !wait_until(limit, [&] {
                one.found = Flagged<T>::load(one.words);
                return one.has_come();
            }))
            one.found = {UINT64_MAX, UINT64_MAX};
}

template <class T>
__device__ inline T await_one(Awaited<T> awaited, const wait_limit &limit)
{
    Awaited<T> all[] = {awaited};
    await_all(all, limit);
    return all[0].found.value();
}

/* Calls take(i, value) in order, for every `step`th i from `first` up to `end`. */
template <class T, class Expect, class Take>
__device__ inline void await_each(int first, int end, int step, const wait_limit &limit,
                                  Expect expect, Take take)
{
    constexpr int IN_FLIGHT = 4;
    if (end <= step) { /* a small system waits for every instruction */
        if (first < end)
            take(first, await_one(expect(first), limit));
        return;
    }
#pragma unroll 1
    for (; first < end; first += IN_FLIGHT * step) {
        Awaited<T> awaited[IN_FLIGHT] = {};
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (first + k * step < end)
                awaited[k] = expect(first + k * step);
        await_all(awaited, limit);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (first + k * step < end)
                take(first + k * step, awaited[k].found.value());
    }
}

/* The next round of a channel, for terms of 8 bytes. A warp or a block makes it together, and the
 * same thread serves a slot from its term to its total. */
struct SumRound {
    const mailboxes &boxes;
    uint64_t *const *of_rank; /* as in `boxes`, or a copy that is nearer */
    int channel;
    unsigned round;

    __device__ SumRound(const mailboxes &boxes, int channel)
        : boxes(boxes), of_rank(boxes.of_rank), channel(channel), round(boxes.rounds[channel] + 1)
    {
    }

    /* The numbers of rounds wrap around, and a slot that has lain unused since then would pass for
     * a new one. So now and then, two rounds fill all slots. */
    __device__ int slots_for(int count) const
    {
        return round % (1U << 30) < 2 ? CHANNEL_SLOTS : count;
    }

    /* In words, from the start of any rank's mailbox. */
    __device__ int offset(int source, int slot) const
    {
        return (((channel * 2 + int(round % 2)) * boxes.sources + source) * CHANNEL_SLOTS + slot) *
               2;
    }

    template <class T>
    __device__ void contribute(int slot, T term) const
    {
#pragma unroll 4
        for (int rank = 0; rank < boxes.ranks; rank++)
            put(of_rank[rank] + offset(boxes.rank, slot), term, round);
    }

    /* Every rank combines the terms in the order of the ranks, and so gets the same bits. */
    template <class T, class Op>
    __device__ T await_total(int slot, Op op) const
    {
        constexpr int IN_FLIGHT = 4;
        T total = 0;
        for (int first = 0; first < boxes.ranks; first += IN_FLIGHT) {
            Flagged<T> terms[IN_FLIGHT];
            /* The ranks' terms come at about the same time, so all are polled together. */
            const bool have_come = wait_until(boxes.limit, [&] {
                bool all = true;
#pragma unroll
                for (int k = 0; k < IN_FLIGHT; k++)
                    terms[k] =
                        Flagged<T>::load(boxes.own + offset(min(first + k, boxes.ranks - 1), slot));
#pragma unroll
                for (const Flagged<T> &term : terms)
                    all &= term.is_of(round);
                return all;
            });
            if (!have_come)
                return Flagged<T>{UINT64_MAX, UINT64_MAX}.value();
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++)
                if (first + k < boxes.ranks)
                    total = first + k ? op(total, terms[k].value()) : terms[k].value();
        }
        return total;
    }

    /* By one thread, after a barrier behind all totals. */
    __device__ void close() const
    {
        boxes.rounds[channel] = round;
    }
};

/* By one warp of a kernel: replaces up to CHANNEL_SLOTS values by their totals over the ranks. */
template <class Op, class T>
__device__ inline void warp_allreduce(const mailboxes &boxes, T *values, int count)
{
    __syncwarp();
    if (boxes.ranks == 0 || count == 0)
        return;
    const SumRound sum(boxes, CHANNEL_IN_KERNELS);
    const int lane = threadIdx.x % WARP, slots = sum.slots_for(count);
    for (int slot = lane; slot < slots; slot += WARP)
        sum.contribute(slot, slot < count ? __ldcg(values + slot) : T(0));
    for (int slot = lane; slot < slots; slot += WARP)
        if (const T total = sum.await_total<T>(slot, Op()); slot < count)
            values[slot] = total;
    __syncwarp();
    if (lane == 0)
        sum.close();
}

/* In words, from the start of an inbox to the buffer of a round. */
template <class T>
__device__ inline int64_t inbox_offset(const flagged_halo &halo, unsigned round)
{
    return int64_t(round % 2) * halo.capacity * Flagged<T>::WORDS;
}

/* Every thread of a kernel calls it, and none waits. `x` is a pointer, or has an operator[]. To
 * call it again before the halo is taken changes nothing. */
template <class Vector>
__device__ inline void put_halo(const flagged_halo &halo, const Vector &x)
{
    using T = std::decay_t<decltype(x[0])>;
    if (thread_index() >= halo.put_count)
        return;
    const unsigned round = halo.rounds->taken + 1;
    for (int64_t i = thread_index(); i < halo.put_count; i += thread_count())
        put(halo.targets[i] + inbox_offset<T>(halo, round),
            i < halo.element_count ? x[halo.send_index[i]] : T(0), round);
    if (thread_index() == 0)
        halo.rounds->sent = round;
}

/* The ghosts of one round. */
template <class T>
struct Ghosts {
    const flagged_halo &halo;
    unsigned round;

    /* Where nothing is sent, any round will do. */
    __device__ Awaited<T> expect(int ghost) const
    {
        Awaited<T> awaited(
            halo.inbox + inbox_offset<T>(halo, round) + int64_t(ghost) * Flagged<T>::WORDS, round);
        if (!halo.rounds)
            awaited.found = Flagged<T>::of(awaited.found.value(), round);
        return awaited;
    }

    /* Every thread of the kernel that reads them calls it. */
    __device__ void close() const
    {
        if (blockIdx.x > 0 || !halo.rounds)
            return;
        for (int i = blockDim.x - 1 - threadIdx.x; i < halo.signal_count; i += blockDim.x)
            await_one(expect(halo.capacity - 1 - i), halo.limit);
        if (threadIdx.x == 0)
            halo.rounds->taken = round;
    }
};

/* In the one kernel that takes a halo after put_halo. */
template <class T>
__device__ inline Ghosts<T> await_halo(const flagged_halo &halo)
{
    return {halo, halo.rounds ? halo.rounds->sent : 0};
}
