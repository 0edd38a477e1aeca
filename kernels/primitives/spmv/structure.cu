/*
 * What a matrix's pattern holds beyond its sizes: nodes, locality, and a better order of its rows.
 *
 * That order is by nested cells: rows by their small cell, small cells by the larger cell that
 * holds their seed, and so on. Any range of rows is then a few compact pieces of the graph.
 */
#include "kernels/core/random.h"
#include "kernels/primitives/spmv/cells.cuh"

/* A run has about as many entries as L1 has cache lines, twice over. */
constexpr int SAMPLED_RUNS = 256, SAMPLED_RUN_LENGTH = 4096;
/* Mean rows of a cell. A tile of the SpMV has one to several hundred. */
constexpr int SMALLEST_CELL = 16, LARGEST_CELL = 1024, CELL_GROWTH = 8;

/* A set in shared memory. Numbers that differ by a multiple of its size count as one. */
struct SeenSet {
    static constexpr int WORDS = 4096;
    unsigned words[WORDS];

    __device__ void clear()
    {
        for (int i = threadIdx.x; i < WORDS; i += blockDim.x)
            words[i] = 0;
        __syncthreads();
    }

    /* True if the number is new. */
    __device__ bool add(int number)
    {
        return !(atomicOr(words + number / 32 % WORDS, 1U << number % 32) >> number % 32 & 1);
    }
};

/* Counts, in runs of consecutive entries, those that are the first on their piece of x. */
__global__ static void count_pieces(rb_csr csr, int piece_columns, unsigned *pieces)
{
    __shared__ SeenSet seen;
    seen.clear();
    const int64_t first = int64_t(csr.entries - SAMPLED_RUN_LENGTH) * blockIdx.x / gridDim.x;
    unsigned count = 0;
    for (int i = threadIdx.x; i < SAMPLED_RUN_LENGTH; i += blockDim.x)
        count += seen.add(csr.column_indices[first + i] / piece_columns);
    count = block_reduce<Sum>(count);
    if (threadIdx.x == 0)
        atomicAdd(pieces, count);
}

double csr_fetches_per_entry(builder *builder, const rb_csr *csr, int piece_bytes)
{
    unsigned *pieces = scratch_value<unsigned>(builder);
    launch(builder, count_pieces, {SAMPLED_RUNS, DEFAULT_THREADS}, *csr,
           int(piece_bytes / type_size(csr->type)), pieces);
    return read_value(builder, pieces) / double(SAMPLED_RUNS * SAMPLED_RUN_LENGTH);
}

struct BallCounts {
    unsigned entries, pieces;
};

/* The same count for the rows nearest to a sampled one, as a good order would join them. A block is
 * one warp, which takes its queue in a fixed order, so the counts are the same on every run. */
__global__ static void count_in_balls(CsrPattern csr, int piece_columns, BallCounts *counts)
{
    constexpr int MAX_ROWS = 1024;
    __shared__ SeenSet reached, seen;
    __shared__ int queue[MAX_ROWS];
    reached.clear();
    seen.clear();
    const int lane = threadIdx.x;
    const int64_t sampled_entry = int64_t(csr.entries) * blockIdx.x / gridDim.x;
    if (lane == 0)
        reached.add(queue[0] = last_where(csr.rows - 1, [&](int row) {
                        return csr.row_start[row] <= sampled_entry;
                    }));
    unsigned entries = 0, pieces = 0;
    for (int done = 0, queued = 1; done < queued && entries < SAMPLED_RUN_LENGTH;) {
        __syncwarp();
        const int2 own = done + lane < queued ? csr.extent(queue[done + lane]) : int2{};
        done = min(done + WARP, queued);
        for (int i = own.x; const unsigned active = __ballot_sync(ALL_LANES, i < own.y); i++) {
            const int column = i < own.y ? csr.column[i] : -1;
            const unsigned alike = __match_any_sync(ALL_LANES, column % (32 * SeenSet::WORDS));
            const bool is_new = column >= 0 && lane == __ffs(int(alike)) - 1 && reached.add(column);
            const unsigned adding = __ballot_sync(ALL_LANES, is_new);
            if (const int at = queued + lanes_before(adding); is_new && at < MAX_ROWS)
                queue[at] = column;
            queued = min(queued + __popc(adding), MAX_ROWS);
            entries += __popc(active);
            pieces += column >= 0 && seen.add(column / piece_columns);
        }
    }
    atomicAdd(&counts->pieces, pieces);
    if (lane == 0)
        atomicAdd(&counts->entries, entries);
}

bool csr_gains_from_order(builder *builder, const rb_csr *csr, int longest_row,
                          bool vectors_keep_order)
{
    constexpr int SECTOR_BYTES = 32, BALLS = 64, MIN_ENTRIES = BALLS * SAMPLED_RUN_LENGTH;
    /* A longer row would join distant cells. */
    constexpr int MAX_ROW = 1024;
    /* In fetches for each entry. */
    constexpr double MIN_GAIN = 0.1, MIN_FACTOR = 2, FETCHES_OF_STORE = 3;
    if (csr->rows != csr->columns || csr->entries < MIN_ENTRIES || longest_row > MAX_ROW ||
        csr->rows / SMALLEST_CELL >= int(SEED_MASK))
        return false;
    const double now = csr_fetches_per_entry(builder, csr, SECTOR_BYTES);
    if (now < MIN_GAIN)
        return false;
    BallCounts *counts = scratch_value<BallCounts>(builder);
    launch(builder, count_in_balls, {BALLS, WARP}, CsrPattern(*csr),
           int(SECTOR_BYTES / type_size(csr->type)), counts);
    const BallCounts found = read_value(builder, counts);
    /* The graph falls into small parts, and most of those would have no seed. */
    if (found.entries < MIN_ENTRIES / 4)
        return false;
    const double then = double(found.pieces) / found.entries +
                        (vectors_keep_order ? FETCHES_OF_STORE * csr->rows / csr->entries : 0);
    return now - then >= MIN_GAIN && now >= MIN_FACTOR * then;
}

int *csr_find_nodes(builder *builder, const rb_csr *matrix)
{
    constexpr int LANES = 8;
    constexpr int PERIOD = 24; /* a longer run of equal rows is cut at the multiples of this */
    const CsrPattern csr(*matrix);
    int *node_of = scratch_array<int>(builder, csr.rows + divide_up(csr.rows, sizeof(int)));
    bool *differs = reinterpret_cast<bool *>(node_of + csr.rows); /* from the row before */
    builder_clear(builder, differs, csr.rows);
    for_each(builder, int64_t(csr.rows) * LANES, [=] __device__(int64_t item) {
        const int row = int(item / LANES);
        const int2 entries = csr.extent(row);
        const int length = entries.y - entries.x;
        bool is_same = row > 0 && csr.row_start[row - 1] == entries.x - length;
        for (int i = entries.x + int(item % LANES); is_same && i < entries.y; i += LANES)
            is_same = csr.column[i] == csr.column[i - length];
        if (!is_same)
            differs[row] = true;
    });
    for_each(builder, csr.rows, [=] __device__(int64_t row) {
        const int cut = int(row - row % PERIOD);
        int first = int(row);
        while (!differs[first] && first > cut - PERIOD)
            first--;
        node_of[row] = first > cut - PERIOD ? first : cut;
    });
    return node_of;
}

/* Each run of `size` rows has one seed, so a cell's number fits in a claim. */
__device__ static int seed_of(int cell, int size, int rows)
{
    return min(rows - 1, cell * size + int(random_bits(size, cell) % size));
}

const int *csr_find_order(builder *builder, const rb_csr *matrix)
{
    const CsrPattern csr(*matrix);
    const int64_t rows = csr.rows, padded = divide_up(rows + 1, WARP) * WARP;
    int *proxy = csr_find_nodes(builder, matrix); /* the row whose cell decides for each row */
    uint64_t *keys = scratch_array<uint64_t>(builder, 4 * padded);
    if (!keys)
        return nullptr;
    int *values = reinterpret_cast<int *>(keys + 2 * padded);
    unsigned *claims = reinterpret_cast<unsigned *>(values + 2 * padded);
    key_value_arrays pairs = {keys, values}, spare = {keys + padded, values + padded};
    for (int size = SMALLEST_CELL; size <= LARGEST_CELL; size *= CELL_GROWTH) {
        for_each(builder, rows, [=] __device__(int64_t row) {
            const int cell = int(row) / size;
            claims[row] = row == seed_of(cell, size, csr.rows) ? cell : UNCLAIMED;
        });
        spread_claims(builder, csr, claims, claims + rows);
        for_each(builder, rows, [=] __device__(int64_t place) {
            const int row = pairs.values[place] =
                size == SMALLEST_CELL ? int(place) : pairs.values[place];
            const unsigned claim = claims[proxy[row]];
            const int cell = claim == UNCLAIMED ? proxy[row] / size : int(claim & SEED_MASK);
            pairs.keys[place] = cell;
            proxy[row] = seed_of(cell, size, csr.rows);
        });
        const key_value_arrays sorted = sort_pairs(builder, pairs, spare, csr.rows, 0, SEED_BITS);
        spare = sorted.keys == pairs.keys ? spare : pairs;
        pairs = sorted;
    }
    return pairs.values;
}
