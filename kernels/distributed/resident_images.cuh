/* Puts a rank's rows in the order of the resident blocks, and builds what each block reads. */
#pragma once

#include "kernels/distributed/resident.cuh"
#include "kernels/distributed/tiles.cuh"

/* The most that any block has. */
struct image_sizes {
    int row_length, externals, puts, shared_rows, batches;
};

/* A row is its entries in the rank's own columns, and then those of the ghosts. */
struct Tiling {
    csr local, remote;
    int rows_of_block;
    int *first_remote;    /* of each row, and after the last */
    const int *order;     /* the row at each place */
    int *place_of;        /* each row */
    bool *is_shared;      /* whether another block needs the element at a place */
    int words;            /* of a block's set */
    uint2 *external_sets; /* a bit for each place and ghost, and the number of a word's first */

    __device__ int length(int row) const
    {
        return local.row_start[row + 1] - local.row_start[row] + first_remote[row + 1] -
               first_remote[row];
    }

    /* The place of an entry's column, where the ghosts follow the rank's own; and its value. */
    template <class T>
    __device__ int entry(int row, int index, T *value = nullptr) const
    {
        const int of_local = local.row_start[row] + index;
        const int of_remote = first_remote[row] + of_local - local.row_start[row + 1];
        const bool is_local = of_local < local.row_start[row + 1];
        if (value)
            *value = is_local ? static_cast<const T *>(local.value)[of_local]
                              : static_cast<const T *>(remote.value)[of_remote];
        return is_local ? place_of[local.column[of_local]] : local.rows + remote.column[of_remote];
    }

    __device__ bool is_in_block(int place, int block) const
    {
        return place < local.rows && place / rows_of_block == block;
    }
};

/* The lists of a block. Without an image, it only counts. */
__device__ inline void list_exchanges(const Tiling &tiling, const resident_matrix &plan,
                                      const flagged_halo &halo, image_counts &counts, char *image)
{
    const int first_row = blockIdx.x * plan.rows_of_block;
    const auto shorts_at = [=](int place) { return reinterpret_cast<uint16_t *>(image + place); };
    for (int i = threadIdx.x; i < halo.put_count; i += blockDim.x) {
        const int place = i < halo.element_count ? tiling.place_of[halo.send_index[i]] : -1;
        if (place < 0 ? blockIdx.x > 0 : !tiling.is_in_block(place, blockIdx.x))
            continue;
        const int index = atomicAdd(&counts.puts, 1);
        if (!image)
            continue;
        shorts_at(plan.image.put_rows)[index] = place < 0 ? PUT_OF_SIGNAL : place - first_row;
        reinterpret_cast<uint64_t **>(image + plan.image.targets)[index] = halo.targets[i];
    }
    for (int row = threadIdx.x; tiling.is_in_block(first_row + row, blockIdx.x); row += blockDim.x)
        if (tiling.is_shared[first_row + row])
            if (const int index = atomicAdd(&counts.shared_rows, 1); image)
                shorts_at(plan.image.shared_rows)[index] = row;
    uint2 *set = tiling.external_sets + size_t(blockIdx.x) * tiling.words;
    for (int word = threadIdx.x; word < tiling.words; word += blockDim.x) {
        unsigned bits = set[word].x;
        if (!bits)
            continue;
        int index = set[word].y = atomicAdd(&counts.externals, __popc(bits));
        for (; bits && image; bits &= bits - 1)
            reinterpret_cast<int *>(image + plan.image.externals)[index++] =
                word * WARP + __ffs(int(bits)) - 1;
    }
}

/* By a warp, which gets the number of its batches. Without `batches`, it only counts. */
template <class T>
__device__ int fill_batches(const Tiling &tiling, const resident_matrix &plan, Batch<T> *batches)
{
    const int first_row = blockIdx.x * plan.rows_of_block, lanes = plan.lanes;
    const int rows = min(plan.rows_of_block, plan.rows - first_row);
    const int zero = plan.rows_of_block + plan.max_externals;
    const uint2 *set = tiling.external_sets + size_t(blockIdx.x) * tiling.words;
    const auto column_of = [&](int place) {
        if (tiling.is_in_block(place, blockIdx.x))
            return place - first_row;
        const uint2 word = set[place / WARP];
        return rows + int(word.y) + __popc(word.x & ((1U << place % WARP) - 1));
    };
    const auto store = [&](int step, int column, T value) {
        Batch<T> &batch = batches[step / BATCH_STEPS * RESIDENT_WARPS + threadIdx.x / WARP];
        const int k = step % BATCH_STEPS, lane = threadIdx.x % WARP;
        batch.columns[lane].at[k] = column;
        batch.values[k / Pack<T>::SIZE][lane].at[k % Pack<T>::SIZE] = value;
    };
    int done = 0;
    for (int item = threadIdx.x; (item & -WARP) / lanes < rows; item += RESIDENT_THREADS) {
        const int row = item / lanes < rows ? tiling.order[first_row + item / lanes] : -1;
        const int length = row < 0 ? 0 : tiling.length(row);
        const int steps = max(1, int(divide_up(__shfl_sync(ALL_LANES, length, 0), lanes)));
        for (int step = 0; step < steps && batches; step++) {
            const int index = step * lanes + item % lanes;
            T value = 0;
            const int column = index < length ? column_of(tiling.entry(row, index, &value)) : zero;
            store(done + step, column | (step == steps - 1 ? ENDS_SLICE : 0), value);
        }
        done += steps;
    }
    for (; done % BATCH_STEPS; done++)
        if (batches)
            store(done, zero, 0);
    return done / BATCH_STEPS;
}

/* While the plan has no images, it only finds the sizes. */
template <class T>
__global__ void __launch_bounds__(RESIDENT_THREADS)
    build_images(const Tiling tiling, const resident_matrix plan, const flagged_halo halo,
                 image_sizes *sizes)
{
    __shared__ image_counts counts;
    char *image =
        plan.images ? const_cast<char *>(plan.images) + blockIdx.x * plan.image.bytes : nullptr;
    auto *batches = reinterpret_cast<Batch<T> *>(const_cast<char *>(plan.batches));
    if (threadIdx.x == 0)
        counts = {};
    __syncthreads();
    list_exchanges(tiling, plan, halo, counts, image);
    __syncthreads();
    const int count = fill_batches(
        tiling, plan, image ? batches + size_t(blockIdx.x) * plan.batches_of_block : nullptr);
    if (threadIdx.x % WARP == 0) {
        counts.batches[threadIdx.x / WARP] = count;
        atomicMax(&sizes->batches, (count - 1) * RESIDENT_WARPS + int(threadIdx.x / WARP) + 1);
    }
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    atomicMax(&sizes->externals, counts.externals);
    atomicMax(&sizes->puts, counts.puts);
    atomicMax(&sizes->shared_rows, counts.shared_rows);
    if (image)
        *reinterpret_cast<image_counts *>(image) = counts;
}

struct ImageBuilder {
    builder *steps;
    const rb_dist_matrix *matrix;
    const resident_matrix *plan;
    Tiling tiling;
    key_value_arrays pairs, spare;
    image_sizes *sizes;
    size_t marked_bytes; /* from `sizes` on, which each order needs cleared */

    /* One allocation, since each takes longer than a small solve. Returns the longest row. */
    int open()
    {
        const split_matrix *split = matrix->split;
        const int64_t rows = plan->rows;
        tiling = {split->local, split->remote, plan->rows_of_block};
        tiling.words = int(divide_up(rows + split->halo.ghost_count, WARP));
        const auto place_all = [&](char *memory) {
            size_t end = 0;
            const auto place = [&](auto *&array, int64_t count) {
                array = reinterpret_cast<std::decay_t<decltype(array)>>(uintptr_t(memory) + end);
                end += divide_up(count * int64_t(sizeof *array), sizeof(int4)) * sizeof(int4);
            };
            place(sizes, 1);
            place(tiling.is_shared, rows);
            place(tiling.external_sets, int64_t(plan->blocks) * tiling.words);
            marked_bytes = end;
            place(tiling.first_remote, rows + 1);
            place(tiling.place_of, rows);
            for (key_value_arrays *arrays : {&pairs, &spare}) {
                place(arrays->keys, rows + 1);
                place(arrays->values, rows);
            }
            return end;
        };
        place_all(scratch_array<char>(steps, int64_t(place_all(nullptr))));
        builder_clear(steps, sizes, sizeof *sizes);
        const int32_t *boundary_rows = split->boundary_rows;
        for_each(steps, rows + 1, [=, tiling = tiling] __device__(int64_t row) {
            const int before =
                last_where(tiling.remote.rows, [&](int i) { return boundary_rows[i - 1] < row; });
            tiling.first_remote[row] = before ? tiling.remote.row_start[before] : 0;
        });
        for_each(steps, rows, [tiling = tiling, sizes = sizes] __device__(int64_t row) {
            if (const int length = tiling.length(int(row)); length > __ldcg(&sizes->row_length))
                atomicMax(&sizes->row_length, length);
        });
        return read_value(steps, sizes).row_length;
    }

    void take_sorted(key_value_arrays sorted)
    {
        spare = sorted.keys == pairs.keys ? spare : pairs;
        pairs = sorted;
    }

    void build() const
    {
        with_real(tiling.local.dtype, [&](auto real) {
            launch(steps, build_images<decltype(real)>, {unsigned(plan->blocks), RESIDENT_THREADS},
                   tiling, *plan, dist_matrix_flagged(matrix), sizes);
        });
    }

    /* Gives the blocks the rows as they are, or by cells of about this many. */
    image_sizes try_order(int rows_of_cell)
    {
        constexpr int LENGTH_BITS = 12, BLOCK_BITS = 11, LONGEST = (1 << LENGTH_BITS) - 1;
        if (rows_of_cell)
            take_sorted(order_by_cells(steps, CsrPattern(csr_public(&tiling.local)), rows_of_cell,
                                       pairs, spare));
        for_each(steps, plan->rows, [=, tiling = tiling, pairs = pairs] __device__(int64_t place) {
            const int row = pairs.values[place] = rows_of_cell ? pairs.values[place] : int(place);
            pairs.keys[place] =
                place / tiling.rows_of_block << LENGTH_BITS | (LONGEST - tiling.length(row));
        });
        take_sorted(sort_pairs(steps, pairs, spare, plan->rows, 0, LENGTH_BITS + BLOCK_BITS));
        tiling.order = pairs.values;
        for_each(steps, plan->rows, [tiling = tiling] __device__(int64_t place) {
            tiling.place_of[tiling.order[place]] = int(place);
        });
        builder_clear(steps, sizes, marked_bytes);
        const int lanes = plan->lanes;
        for_each(steps, int64_t(plan->rows) * lanes, [=, tiling = tiling] __device__(int64_t item) {
            const int row = tiling.order[item / lanes],
                      block = int(item / lanes) / tiling.rows_of_block;
            for (int i = int(item % lanes), end = tiling.length(row); i < end; i += lanes) {
                const int place = tiling.entry<double>(row, i);
                if (tiling.is_in_block(place, block))
                    continue;
                atomicOr(&tiling.external_sets[size_t(block) * tiling.words + place / WARP].x,
                         1U << place % WARP);
                if (place < tiling.local.rows)
                    tiling.is_shared[place] = true;
            }
        });
        build();
        return read_value(steps, sizes);
    }

    /* An order that is compact already is kept: its regular columns are the fastest to read. */
    image_sizes choose_order()
    {
        constexpr int CELLS_OF_BLOCK = 4, MAX_ROWS_OF_CELL = 2048;
        const image_sizes given = try_order(0);
        if (given.externals <= RESIDENT_THREADS + plan->rows_of_block / 2)
            return given;
        const image_sizes by_cells =
            try_order(min(plan->rows_of_block / CELLS_OF_BLOCK + 1, MAX_ROWS_OF_CELL));
        return 4 * by_cells.externals < 3 * given.externals ? by_cells : try_order(0);
    }
};
