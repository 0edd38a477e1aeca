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

constexpr int RESIDENT_WARPS = RESIDENT_THREADS / WARP;

/* An image begins with these. */
struct alignas(16) image_counts {
    int externals, puts, shared_rows;
    int batches[RESIDENT_WARPS];
};

constexpr uint16_t PUT_OF_SIGNAL = UINT16_MAX; /* in place of a row */

/*
 * The entries are stored as sliced ELL, with a block's rows sorted by length. The warps take the
 * slices in turn, and a row may be spread over several lanes. In a step, each lane has one entry.
 * A batch is the next steps of a warp, whatever slices they are of, so short rows too keep many
 * loads in flight. A column counts within the block: its rows, its externals, and a zero.
 */
constexpr int BATCH_STEPS = 8, ENDS_SLICE = 1 << 15;

template <class T>
struct Batch {
    static constexpr int PACKS = BATCH_STEPS / Pack<T>::SIZE;
    Pack<uint16_t, BATCH_STEPS> columns[WARP];
    Pack<T> values[PACKS][WARP];
};

/* A lane's part of a batch. */
template <class T>
struct Steps {
    Pack<uint16_t, BATCH_STEPS> columns;
    Pack<T> values[Batch<T>::PACKS];

    template <class Load>
    __device__ void read(const Batch<T> &batch, Load load)
    {
        const auto copy = [&](auto &target, const auto &source) {
            const int4 bits = load(reinterpret_cast<const int4 *>(&source));
            memcpy(&target, &bits, sizeof bits);
        };
        copy(columns, batch.columns[threadIdx.x % WARP]);
#pragma unroll
        for (int i = 0; i < Batch<T>::PACKS; i++)
            copy(values[i], batch.values[i][threadIdx.x % WARP]);
    }
};

template <class T>
struct ResidentBlock {
    static constexpr int WARPS = RESIDENT_WARPS;

    const resident_matrix &plan;
    char *image;
    T *factor; /* what `multiply` takes: the block's elements, and then the externals */
    T *free_memory;
    int first_row, rows, shift, vectors = 0;
    int externals, puts, shared_rows, end_of_batches;
    unsigned element_round, halo_round, sum_rounds[SUM_AREAS];

    __device__ explicit ResidentBlock(const resident_matrix &plan)
        : plan(plan), first_row(blockIdx.x * plan.rows_of_block),
          rows(max(0, min(plan.rows_of_block, plan.rows - first_row)))
    {
        extern __shared__ int4 resident_storage[];
        image = reinterpret_cast<char *>(resident_storage);
        const char *source = plan.images + size_t(blockIdx.x) * plan.image.bytes;
        const int batch_bytes = plan.kept_batches * sizeof(Batch<T>);
        keep(image, source, plan.image.bytes);
        keep(image + plan.image.bytes, all_batches(), batch_bytes);
        factor = reinterpret_cast<T *>(image + plan.image.bytes + batch_bytes);
        free_memory = factor + plan.rows_of_block + plan.max_externals + 1;
        if (threadIdx.x == 0)
            free_memory[-1] = 0;

        const image_counts &counts = *reinterpret_cast<const image_counts *>(source);
        externals = counts.externals;
        puts = plan.halo.rounds ? counts.puts : 0;
        shared_rows = counts.shared_rows;
        end_of_batches = counts.batches[threadIdx.x / WARP] * WARPS;
        shift = __ffs(plan.lanes) - 1;
        element_round = plan.rounds->elements;
        halo_round = plan.halo.rounds ? plan.halo.rounds->taken : 0;
        for (int area = 0; area < SUM_AREAS; area++)
            sum_rounds[area] = plan.rounds->sums[plan.ranks > 1][area];
    }

    __device__ static void keep(void *target, const void *source, int bytes)
    {
#pragma unroll 4
        for (int i = threadIdx.x; i < bytes / int(sizeof(int4)); i += RESIDENT_THREADS)
            static_cast<int4 *>(target)[i] = static_cast<const int4 *>(source)[i];
    }

    __device__ const Batch<T> *all_batches() const
    {
        return reinterpret_cast<const Batch<T> *>(plan.batches) +
               size_t(blockIdx.x) * plan.batches_of_block;
    }

    template <class Element>
    __device__ const Element *array_at(int place) const
    {
        return reinterpret_cast<const Element *>(image + place);
    }

    __device__ T *take_shared(int count)
    {
        free_memory += count;
        return free_memory - count;
    }

    /* Room for the block's part of a vector. The first that are asked for get shared memory. */
    __device__ T *new_vector()
    {
        const int spilled = vectors++ - plan.kept_vectors;
        return spilled < 0 ? take_shared(plan.rows_of_block)
                           : reinterpret_cast<T *>(plan.spilled_vectors) +
                                 size_t(spilled) * plan.rows + first_row;
    }

    /* Calls use(i, load(i)) for each i below `count`, with several loads before their uses. */
    template <int InFlight = 4, class Load, class Use>
    __device__ static void for_each(int count, Load load, Use use, int thread = threadIdx.x)
    {
        if (count <= RESIDENT_THREADS) { /* a small system waits for every instruction */
            if (thread < count)
                use(thread, load(thread));
            return;
        }
#pragma unroll 1
        for (int first = thread; first < count; first += InFlight * RESIDENT_THREADS) {

            decltype(load(0)) loaded[InFlight];
#pragma unroll
            for (int k = 0; k < InFlight; k++)
                if (const int i = first + k * RESIDENT_THREADS; i < count)
                    loaded[k] = load(i);
#pragma unroll
            for (int k = 0; k < InFlight; k++)
                if (const int i = first + k * RESIDENT_THREADS; i < count)
                    use(i, loaded[k]);
        }
    }

    __device__ T *load(T *own, const void *vector) const
    {
        for_each(
            rows,
            [&](int row) { return static_cast<const T *>(vector)[plan.order[first_row + row]]; },
            [&](int row, T value) { own[row] = value; });
        return own;
    }

    /* After a barrier. */
    __device__ void store(void *vector, const T *own) const
    {
        for_each(
            rows, [&](int row) { return plan.order[first_row + row]; },
            [&](int row, int place) { static_cast<T *>(vector)[place] = own[row]; });
    }

    __device__ void read_batch(Steps<T> &steps, int index) const
    {
        if (index < plan.kept_batches)
            steps.read(array_at<Batch<T>>(plan.image.bytes)[index], [](auto *at) { return *at; });
        else if (index < plan.kept_batches + plan.cached_batches)
            steps.read(all_batches()[index], [](auto *at) { return __ldcg(at); });
        else
            steps.read(all_batches()[index], [](auto *at) { return __ldcs(at); });
    }

    /* Calls body(row, sum) for each row of the product with `factor`, on any thread. */
    template <class Body>
    __device__ void multiply(Body body) const
    {
        int item = threadIdx.x;
        T sum = 0;
        for (int index = threadIdx.x / WARP; index < end_of_batches; index += WARPS) {
            Steps<T> steps;
            read_batch(steps, index);
            T factors[BATCH_STEPS];
#pragma unroll
            for (int k = 0; k < BATCH_STEPS; k++)
                factors[k] = factor[steps.columns.at[k] % ENDS_SLICE];
#pragma unroll
            for (int k = 0; k < BATCH_STEPS; k++) {
                sum = fma(steps.values[k / Pack<T>::SIZE].at[k % Pack<T>::SIZE], factors[k], sum);
                if (!(steps.columns.at[k] & ENDS_SLICE))
                    continue;
                sum = sum_over_lanes(sum, plan.lanes);
                if (item >> shift < rows && !(item & (plan.lanes - 1)))
                    body(item >> shift, sum);
                sum = 0;
                item += RESIDENT_THREADS;
            }
        }
    }

    /* Puts the block's elements of a vector, and gets its externals. It needs a barrier before it,
     * and another before the externals are read. `contribute` and `await_totals` each have one. */
    __device__ void exchange(const T *own, T *arrived)
    {
        constexpr int WORDS = Flagged<T>::WORDS;
        const uint64_t *ghosts =
            plan.halo.inbox + inbox_offset<T>(plan.halo, ++halo_round) - plan.rows * WORDS;
        uint64_t *elements = plan.elements + (++element_round % 2) * plan.rows * WORDS;
        const int thread = RESIDENT_THREADS - 1 - threadIdx.x; /* the first ones serve the sums */
        const uint16_t *put_rows = array_at<uint16_t>(plan.image.put_rows);
        const uint16_t *shared = array_at<uint16_t>(plan.image.shared_rows);
#pragma unroll 1
        for (int i = thread; i < puts; i += RESIDENT_THREADS)
            put(array_at<uint64_t *>(plan.image.targets)[i] +
                    inbox_offset<T>(plan.halo, halo_round),
                put_rows[i] == PUT_OF_SIGNAL ? T(0) : own[put_rows[i]], halo_round);
        for_each(
            shared_rows, [&](int i) { return own[shared[i]]; },
            [&](int i, T value) {
                put(elements + (first_row + shared[i]) * WORDS, value, element_round);
            },
            thread);
        /* With few externals, other threads than those that await a sum wait for them. */
        const int slots = plan.ranks * plan.blocks;
        const int pollers = externals <= 2 * RESIDENT_THREADS && slots <= RESIDENT_THREADS / 2
                                ? (RESIDENT_THREADS - slots) & -WARP
                                : RESIDENT_THREADS;
        await_each<T>(
            thread < pollers ? thread : externals, externals, pollers, plan.limit,
            [&](int i) {
                const int column = array_at<int>(plan.image.externals)[i];
                const bool is_ghost = column >= plan.rows;
                if (is_ghost && !plan.halo.rounds) /* nothing is sent */
                    return Awaited<T>{};
                return Awaited<T>((is_ghost ? ghosts : elements) + column * WORDS,
                                  is_ghost ? halo_round : element_round);
            },
            [&](int i, T value) { arrived[i] = value; });
    }

    __device__ void exchange()
    {
        exchange(factor, factor + rows);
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
#pragma unroll 1
            for (int slot = threadIdx.x; slot < slots; slot += RESIDENT_THREADS) {
                Awaited<double> awaited[Count] = {};
#pragma unroll
                for (int term = 0; term < Count; term++)
                    if (term >= first)
                        awaited[term] = {plan.slots + slot_offset(Area, term, slot),
                                         sum_rounds[Area]};
                await_all(awaited, plan.limit);
#pragma unroll
                for (int term = 0; term < Count; term++)
                    if (term >= first)
                        own[term] = Op()(own[term], awaited[term].found.value());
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
#pragma unroll 4
            for (int other = 1; other < warps; other++)
                totals[term] = Op()(totals[term], of_warp[term][other]);
        }
    }

    /* After the loads, and once: gets the externals of `factor`, if asked to. On return, all
     * blocks have read what the kernel may write at its end, and the next exchange is safe. */
    __device__ void begin(bool exchanges)
    {
        __syncthreads();
        if (exchanges)
            exchange();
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
