/*
 * A block of a resident kernel. All threads of all blocks of all ranks make the same calls.
 *
 * An exchange overwrites the buffer of the exchange before the last, so every block must have read
 * that one. A solver ensures it thus: between two exchanges, it awaits a sum, to which it has
 * contributed after the exchange before those two.
 */
#pragma once

#include "kernels/distributed/boundary.cuh"
#include "kernels/distributed/resident.h"

/* An image begins with these. */
struct alignas(16) image_counts {
    int externals, puts;
};

constexpr uint16_t PUT_OF_SIGNAL = UINT16_MAX; /* in place of a row */

template <class T>
struct ResidentBlock {
    static constexpr int WARPS = RESIDENT_THREADS / WARP;

    const resident_matrix &plan;
    char *image, *free_memory;
    int first_row, rows, shift;
    image_counts counts;
    unsigned element_round, halo_round, sum_rounds[SUM_AREAS];

    __device__ explicit ResidentBlock(const resident_matrix &plan)
        : plan(plan), first_row(blockIdx.x * plan.rows_of_block),
          rows(max(0, min(plan.rows_of_block, plan.rows - first_row)))
    {
        extern __shared__ int4 resident_storage[];
        shift = __ffs(plan.lanes) - 1;
        const auto *source =
            reinterpret_cast<const int4 *>(plan.images + size_t(blockIdx.x) * plan.image.bytes);
#pragma unroll 4
        for (int i = threadIdx.x; i < plan.image.bytes / int(sizeof(int4)); i += RESIDENT_THREADS)
            resident_storage[i] = source[i];
        image = reinterpret_cast<char *>(resident_storage);
        free_memory = image + plan.image.bytes;
        counts = *reinterpret_cast<const image_counts *>(source);
        counts.puts = plan.halo.rounds ? counts.puts : 0;
        element_round = plan.rounds->elements;
        halo_round = plan.halo.rounds ? plan.halo.rounds->taken : 0;
        for (int area = 0; area < SUM_AREAS; area++)
            sum_rounds[area] = plan.rounds->sums[plan.ranks > 1][area];
    }

    template <class Element>
    __device__ const Element *array_at(int place) const
    {
        return reinterpret_cast<const Element *>(image + place);
    }

    /* The block's part of a vector, in shared memory. A wide one has room for the externals. */
    __device__ T *load(const void *vector, bool is_wide)
    {
        T *own = reinterpret_cast<T *>(free_memory);
        free_memory += (is_wide ? plan.width : plan.rows_of_block) * sizeof(T);
        for (int row = threadIdx.x; row < rows; row += RESIDENT_THREADS)
            own[row] = static_cast<const T *>(vector)[first_row + row];
        return own;
    }

    /* After a barrier. */
    __device__ void store(void *vector, const T *own) const
    {
        for (int row = threadIdx.x; row < rows; row += RESIDENT_THREADS)
            static_cast<T *>(vector)[first_row + row] = own[row];
    }

    /* A row has the same thread here and in `multiply`, so no barrier is needed between them. */
    template <class Body>
    __device__ void for_each_row(Body body) const
    {
        if (threadIdx.x & (plan.lanes - 1))
            return;
        for (int row = threadIdx.x >> shift; row < rows; row += RESIDENT_THREADS >> shift)
            body(row);
    }

    /* Calls body(row, sum) for each row of A x. */
    template <class Body>
    __device__ void multiply(const T *x, Body body) const
    {
        const uint16_t *row_start = array_at<uint16_t>(plan.image.row_start);
        const uint16_t *columns = array_at<uint16_t>(plan.image.columns);
        const T *values = array_at<T>(plan.image.values);
        const int lanes = plan.lanes, lane = threadIdx.x & (lanes - 1);
        for (int item = threadIdx.x; (item & -WARP) >> shift < rows; item += RESIDENT_THREADS) {
            const int row = item >> shift;
            const int end = row < rows ? row_start[row + 1] : 0;
            T sum = 0;
            constexpr int IN_FLIGHT = 4;
            for (int first = row < rows ? row_start[row] + lane : 0; first < end;
                 first += IN_FLIGHT * lanes) {
                T value[IN_FLIGHT], factor[IN_FLIGHT];
#pragma unroll
                for (int k = 0; k < IN_FLIGHT; k++) {
                    const int entry = first + k * lanes;
                    value[k] = entry < end ? values[entry] : 0;
                    factor[k] = entry < end ? x[columns[entry]] : 0;
                }
#pragma unroll
                for (int k = 0; k < IN_FLIGHT; k++)
                    sum = fma(value[k], factor[k], sum);
            }
            sum = sum_over_lanes(sum, lanes);
            if (row < rows && lane == 0)
                body(row, sum);
        }
    }

    /* Puts the block's elements of a wide vector, and gets its externals. It needs a barrier before
     * it, and another before the externals are read. `contribute` and `await_totals` each have one.
     */
    __device__ void exchange(T *x)
    {
        constexpr int WORDS = Flagged<T>::WORDS;
        const Ghosts<T> ghosts = {plan.halo, ++halo_round};
        uint64_t *elements = plan.elements + (++element_round % 2) * plan.rows * WORDS;
        const int thread =
            RESIDENT_THREADS - 1 - threadIdx.x; /* the first threads serve the sums */
        for (int i = thread; i < counts.puts; i += RESIDENT_THREADS) {
            const uint16_t row = array_at<uint16_t>(plan.image.put_rows)[i];
            put(array_at<uint64_t *>(plan.image.targets)[i] +
                    inbox_offset<T>(plan.halo, halo_round),
                row == PUT_OF_SIGNAL ? T(0) : x[row], halo_round);
        }
        for (int row = thread; row < rows; row += RESIDENT_THREADS)
            put(elements + (first_row + row) * WORDS, x[row], element_round);
        await_each<T>(
            thread, counts.externals, RESIDENT_THREADS, plan.limit,
            [&](int i) {
                const int column = array_at<int>(plan.image.externals)[i];
                return column < plan.rows ? Awaited<T>(elements + column * WORDS, element_round)
                                          : ghosts.expect(column - plan.rows);
            },
            [&](int i, T value) { x[rows + i] = value; });
    }

    /* In words, from the start of any rank's slots. */
    __device__ int slot_offset(int area, int term, int slot) const
    {
        const int buffer = ((plan.ranks > 1) * SUM_AREAS + area) * 2 + int(sum_rounds[area] % 2);
        return ((buffer * MAX_SUM_TERMS + term) * plan.max_ranks * plan.blocks + slot) * 2;
    }

    /* Combines the threads' terms from `first` on, and puts the result on every rank. */
    template <class Op, int Area, int Count>
    __device__ void contribute(const double (&terms)[Count], int first = 0)
    {
        __shared__ double of_warp[Count][WARPS];
        const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
        sum_rounds[Area]++;
        uint64_t *slots =
            plan.ranks > 1 && warp < Count && lane < plan.ranks ? plan.slots_on[lane] : plan.slots;
#pragma unroll
        for (int term = 0; term < Count; term++)
            if (term >= first)
                if (const double value = warp_reduce<Op>(terms[term]); lane == 0)
                    of_warp[term][warp] = value;
        __syncthreads();
        if (warp < first || warp >= Count)
            return;
        const double value = warp_reduce<Op, WARPS>(of_warp[warp][lane % WARPS]);
        if (lane < plan.ranks)
            put(slots + slot_offset(Area, warp, plan.rank * plan.blocks + blockIdx.x), value,
                sum_rounds[Area]);
    }

    /* Every block combines all blocks' results in the same order, and so gets the same bits. */
    template <class Op, int Area, int Count>
    __device__ void await_totals(double (&totals)[Count], int first = 0) const
    {
        __shared__ double of_warp[Count][WARPS];
        const int slots = plan.ranks * plan.blocks, warp = threadIdx.x / WARP;
        const int warps = min(WARPS, (slots + WARP - 1) / WARP);
        if (warp < warps) {
            double own[Count];
            for (double &value : own)
                value = Op::template identity<double>();
            for (int slot = threadIdx.x; slot < slots; slot += RESIDENT_THREADS) {
                Awaited<double> awaited[Count];
#pragma unroll
                for (int term = 0; term < Count; term++)
                    if (term >= first)
                        awaited[term] = {plan.slots + slot_offset(Area, term, slot),
                                         sum_rounds[Area]};
#pragma unroll
                for (int term = 0; term < Count; term++)
                    if (term >= first)
                        own[term] = Op()(own[term], awaited[term].get(plan.limit));
            }
#pragma unroll
            for (int term = 0; term < Count; term++)
                if (term >= first)
                    if (const double value = warp_reduce<Op>(own[term]); threadIdx.x % WARP == 0)
                        of_warp[term][warp] = value;
        }
        __syncthreads();
#pragma unroll
        for (int term = 0; term < Count; term++) {
            if (term < first)
                continue;
            totals[term] = of_warp[term][0];
            for (int other = 1; other < warps; other++)
                totals[term] = Op()(totals[term], of_warp[term][other]);
        }
    }

    /* After the loads, and once: gets the externals of `x`, unless that is NULL. On return, all
     * blocks have read what the kernel may write at its end, and the next exchange is safe. */
    __device__ void begin(T *x)
    {
        __syncthreads();
        if (x)
            exchange(x);
        double nothing[] = {0};
        contribute<Sum, 0>(nothing);
        await_totals<Sum, 0>(nothing);
    }

    __device__ void end() const
    {
        if (thread_index() > 0)
            return;
        plan.rounds->elements = element_round;
        for (int area = 0; area < SUM_AREAS; area++)
            plan.rounds->sums[plan.ranks > 1][area] = sum_rounds[area];
        if (plan.halo.rounds)
            *plan.halo.rounds = {halo_round, halo_round};
    }
};
