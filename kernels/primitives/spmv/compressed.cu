/* Builds the format of compressed.cuh, a block to a tile: one pass counts the chunks, and one
 * writes all. A position counts the entries before it, with one for each empty row. */
#include "kernels/primitives/spmv/compressed.cuh"

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>

namespace compressed_tile
{

constexpr int PADDING = -1, EMPTY_ROW = -2;

/* The entries in the CSR arrays of a stored row, or of one member of a bundle. */
__device__ int2 extent_of(const compressed &matrix, int stored_row, int member = 0)
{
    const int row = row_at(matrix, stored_row * matrix.height + member);
    const int *first = matrix.first_entry + max(row, 0);
    return {first[0], first[row < 0 ? 0 : matrix.panels > 1 ? matrix.rows : 1]};
}

struct Cut {
    int64_t position;
    int row;
    bool within_row;
};

__device__ Cut cut_before(int64_t tile, int stride, const int64_t *row_start, int rows)
{
    const int64_t position = min_i64(tile * stride, row_start[rows]);
    const int row = last_where(rows, [&](int i) { return row_start[i] <= position; });
    if (row == rows || row_start[row + 1] - row_start[row] <= MAX_WHOLE_ROW)
        return {row_start[row], row};
    return {position, row, position > row_start[row]};
}

/* A team's share of the block's tile. Here one thread stands for each team. */
struct Entries {
    Cut from, to;
    int entry[ENTRIES]; /* in the CSR arrays, or PADDING or EMPTY_ROW */
    unsigned starts_row = 0;

    __device__ explicit Entries(const compressed &matrix)
    {
        const int64_t *row_start = matrix.row_start;
        __shared__ Cut cuts[2];
        if (threadIdx.x < 2)
            cuts[threadIdx.x] = cut_before(blockIdx.x + threadIdx.x, Teams(matrix).stride(),
                                           row_start, matrix.panels * matrix.rows);
        __syncthreads();
        from = cuts[0], to = cuts[1];
        int64_t position = from.position + threadIdx.x * ENTRIES;
        int row = from.row + last_where(to.row - from.row,
                                        [&](int i) { return row_start[from.row + i] <= position; });
#pragma unroll
        for (int i = 0; i < ENTRIES; i++, position++) {
            entry[i] = PADDING;
            starts_row |= unsigned(position == to.position) << i;
            if (position >= to.position)
                continue;
            row += position == row_start[row + 1];
            const int2 extent = extent_of(matrix, row);
            const int in_row = int(position - row_start[row]);
            entry[i] = extent.x < extent.y ? extent.x + in_row : EMPTY_ROW;
            starts_row |= unsigned(in_row == 0 && position > from.position) << i;
        }
    }
};

using Scan = cub::BlockScan<int, THREADS>;

/* The sum of `count` over the threads before this one, and over all. */
__device__ int2 count_before(int count)
{
    __shared__ Scan::TempStorage storage;
    int2 sums;
    Scan(storage).ExclusiveSum(count, sums.x, sums.y);
    __syncthreads();
    return sums;
}

/* Puts the tile's distinct columns into `distinct` in order, and returns their number. */
__device__ int find_distinct(int *distinct, const CsrPattern &csr, const Entries &own)
{
    using Sort = cub::BlockRadixSort<unsigned, THREADS, ENTRIES>;
    __shared__ Sort::TempStorage storage;
    __shared__ unsigned last_of_thread[THREADS];
    const unsigned none = csr.columns;
    unsigned column[ENTRIES], is_new = 0;
#pragma unroll
    for (int i = 0; i < ENTRIES; i++)
        column[i] = own.entry[i] < 0 ? none : csr.column[own.entry[i]];
    Sort(storage).Sort(column, 0, 32 - __clz(none | 1));
    last_of_thread[threadIdx.x] = column[ENTRIES - 1];
    __syncthreads();
    const unsigned previous = threadIdx.x ? last_of_thread[threadIdx.x - 1] : none;
#pragma unroll
    for (int i = 0; i < ENTRIES; i++)
        is_new |= unsigned(column[i] != none && column[i] != (i ? column[i - 1] : previous)) << i;
    int2 slots = count_before(__popc(is_new));
#pragma unroll
    for (int i = 0; i < ENTRIES; i++)
        if (is_new >> i & 1)
            distinct[slots.x++] = int(column[i]);
    __syncthreads();
    return slots.y;
}

template <class Column>
__device__ void write_chunks(void *chunks, const int *distinct, int slots, int first_column)
{
    for (int i = threadIdx.x; i < divide_up(slots, CHUNK_SLOTS) * CHUNK_SLOTS; i += THREADS) {
        const int slot =
            swizzled(i - i % CHUNK_SLOTS + i % LANE_SLOTS * WARP + i % CHUNK_SLOTS / LANE_SLOTS);
        static_cast<Column *>(chunks)[i] = Column(distinct[min(slot, slots - 1)] - first_column);
    }
}

__device__ void put_bits(unsigned (&code)[CODE_WORDS], int first, unsigned bits)
{
    code[first / 32] |= bits << first % 32;
    if (first / 32 + 1 < CODE_WORDS)
        code[first / 32 + 1] |= __funnelshift_l(bits, 0, first % 32);
}

__device__ void write_code(unsigned *codes, int teams, const CsrPattern &csr, const Entries &own,
                           int rows_before, const int *distinct, int slots)
{
    unsigned code[CODE_WORDS] = {own.starts_row};
    put_bits(code, ROWS_BEFORE_BIT, rows_before);
#pragma unroll
    for (int i = 0; i < ENTRIES; i++) {
        int slot = ZERO_SLOT;
        if (own.entry[i] >= 0) {
            const int column = csr.column[own.entry[i]];
            slot = last_where(slots - 1, [&](int at) { return distinct[at] <= column; });
        }
        put_bits(code, FIRST_SLOT_BIT + i * SLOT_BITS, swizzled(slot));
    }
#pragma unroll
    for (int i = 0; i < CODE_WORDS; i++)
        codes[first_item(CODE_WORDS, teams, threadIdx.x) + i * teams] = code[i];
}

/* Without `matrix.column`, it only puts the tile's size in narrow chunks into `starts`. */
__global__ void __launch_bounds__(THREADS)
    encode_tiles(CsrPattern csr, compressed matrix, int64_t *starts)
{
    __shared__ int distinct[CAPACITY];
    const Entries own(matrix);
    const int slots = find_distinct(distinct, csr, own);
    const bool is_narrow = slots > 0 && distinct[slots - 1] - distinct[0] <= UINT16_MAX;
    if (!matrix.column) {
        if (threadIdx.x == 0)
            starts[blockIdx.x] = divide_up(slots, CHUNK_SLOTS) * (is_narrow ? 1 : 2);
        return;
    }

    uint16_t *chunks = matrix.column + starts[blockIdx.x] * CHUNK_SLOTS;
    if (is_narrow)
        write_chunks<uint16_t>(chunks, distinct, slots, distinct[0]);
    else
        write_chunks<int>(chunks, distinct, slots, 0);
    const int2 rows = count_before(__popc(own.starts_row));
    const Teams teams(matrix);
    if (int(threadIdx.x) < teams.count())
        write_code(matrix.code, teams.count(), csr, own, rows.x, distinct, slots);
    if (threadIdx.x > 0)
        return;
    tile_header &tile = matrix.tile[blockIdx.x];
    tile.first_chunk = int(starts[blockIdx.x]);
    tile.first_column = is_narrow ? distinct[0] : -1;
    tile.first_row = own.from.row;
    tile.first_tile =
        int(own.from.within_row ? matrix.row_start[own.from.row] / teams.stride() : blockIdx.x);
    tile.chunks = int(divide_up(slots, CHUNK_SLOTS));
    tile.rows = rows.y - own.to.within_row;
    tile.cuts_a_row = own.to.within_row;
    tile.entries = int(own.to.position - own.from.position);
}

/* The codes tell each entry's row. Neighbouring lanes take the packs of one thread of the SpMV, so
 * that their loads are coalesced. */
template <class T>
__global__ void __launch_bounds__(THREADS) fill_tiles(const T *csr_values, compressed matrix)
{
    constexpr int PACK = Pack<T>::SIZE, PACKS = ENTRIES / PACK;
    const Teams teams(matrix);
    const tile_header tile = matrix.tile[blockIdx.x];
    const int64_t first_position = tile.first_tile < int(blockIdx.x)
                                       ? int64_t(blockIdx.x) * teams.stride()
                                       : matrix.row_start[tile.first_row];
    const int pack = threadIdx.x % PACKS;
    const auto owner_of = [](int turn) { return int(turn * THREADS + threadIdx.x) / PACKS; };
    /* With no branch between them, the loads overlap. */
    int entry[ENTRIES];
#pragma unroll
    for (int i = 0; i < ENTRIES; i++) {
        const int owner = owner_of(i / PACK), team = teams.whole_teams_in(owner);
        const int index = pack * PACK + i % PACK, position = team * ENTRIES + index;
        const unsigned code =
            matrix.code[first_item(CODE_WORDS, teams.count(), min(team, teams.count() - 1))];
        const int rows_before =
            (code >> ROWS_BEFORE_BIT & ((1 << SLOT_BITS) - 1)) + __popc(code << (31 - index));
        const int row = position < tile.entries ? tile.first_row + rows_before : 0;
        const int2 extent = extent_of(matrix, row, owner - team * teams.height);
        const auto in_row = unsigned(first_position + position - matrix.row_start[row]);
        entry[i] =
            (position < tile.entries) & (extent.x < extent.y) ? int(extent.x + in_row) : PADDING;
    }
    Pack<T> values[PACKS];
#pragma unroll
    for (int i = 0; i < ENTRIES; i++)
        values[i / PACK].at[i % PACK] = entry[i] < 0 ? 0 : __ldcs(csr_values + entry[i]);
#pragma unroll
    for (int turn = 0; turn < PACKS; turn++)
        if (owner_of(turn) < teams.threads())
            static_cast<Pack<T> *>(
                matrix.value)[first_item(PACKS, teams.threads(), owner_of(turn)) +
                              pack * teams.threads()] = values[turn];
}

/* For each height, the entries that the teams of the sampled rows would have. */
struct TeamEntries {
    unsigned long long of_height[MAX_HEIGHT + 1];
};

/* The height that stores the fewest bytes. A bundle that lacks rows is filled with zeros. */
int choose_height(builder *builder, CsrPattern csr, const int *node_of, size_t value_bytes)
{
    constexpr int SAMPLES = 2048, PRECISION = 1024;
    constexpr double CODE_BYTES = double(CODE_WORDS * sizeof(unsigned)) / ENTRIES;
    constexpr double WORTHWHILE_SHARE = 0.97;
    TeamEntries *counts = scratch_value<TeamEntries>(builder);
    for_each(builder, SAMPLES, [=] __device__(int64_t sample) {
        /* By entries, so that each sample stands for as many bytes. */
        const int64_t entry = csr.entries * sample / SAMPLES;
        const int node =
            node_of[last_where(csr.rows - 1, [&](int i) { return csr.row_start[i] <= entry; })];
        int size = 1;
        while (node + size < csr.rows && node_of[node + size] == node)
            size++;
        for (int height = 1; height <= MAX_HEIGHT; height++)
            atomicAdd(counts->of_height + height, PRECISION * divide_up(size, height) / size);
    });
    const TeamEntries found = read_value(builder, counts);
    const auto bytes = [&](int height) {
        return double(found.of_height[height]) * (double(height * value_bytes) + CODE_BYTES);
    };
    int best = 1;
    for (int height = 2; height <= MAX_HEIGHT; height++)
        if (bytes(height) < WORTHWHILE_SHARE * bytes(best))
            best = height;
    return best;
}

/* Sets the matrix's `height`, `rows` and `row_of`. `order` may be NULL. */
void form_bundles(builder *builder, compressed *matrix, const rb_csr *given, const int *order)
{
    const CsrPattern csr(*given);
    const int *node_of = csr_find_nodes(builder, given);
    const auto row_in_order = [=] __device__(int64_t place) {
        return order ? order[place] : int(place);
    };
    int height = choose_height(builder, csr, node_of, type_size(given->type));
    int64_t *bundles_before = nullptr;
    if (height > 1) {
        bundles_before = scratch_array<int64_t>(builder, csr.rows + 1);
        for_each(builder, csr.rows, [=] __device__(int64_t place) {
            bundles_before[place] =
                (row_in_order(place) - node_of[row_in_order(place)]) % height == 0;
        });
        const int64_t bundles = sizes_to_starts(builder, bundles_before, csr.rows);
        /* The samples miss short rows, and each of those costs an entry for every member. */
        if (bundles * height <= min_i64(2 * int64_t(csr.rows), RB_CSR_MAX))
            matrix->height = height, matrix->rows = int(bundles);
    }
    height = matrix->height;
    const int64_t places = int64_t(matrix->rows) * height;
    if (places == csr.rows && !order)
        return;
    int *row_of = kept_array<int>(builder, places);
    for_each(builder, places, [=] __device__(int64_t place) { row_of[place] = -1; });
    for_each(builder, csr.rows, [=] __device__(int64_t place) {
        const int row = row_in_order(place);
        const int64_t bundle = height > 1 ? bundles_before[place + 1] - 1 : place;
        row_of[bundle * height + (row - node_of[row]) % height] = row;
    });
    matrix->row_of = row_of;
}

/* Where each row's part of each panel begins. The parts of a row that is not sorted by column still
 * cover it, since a bisection's result grows with what it looks for. */
const int *cut_into_panels(builder *builder, CsrPattern csr, int panels)
{
    const int64_t count = int64_t(panels + 1) * csr.rows, width = divide_up(csr.columns, panels);
    int *first_entry = kept_array<int>(builder, count);
    for_each(builder, count, [=] __device__(int64_t i) {
        const int2 entries = csr.extent(i % csr.rows);
        const int64_t first_column = i / csr.rows * width;
        first_entry[i] = entries.x + last_where(entries.y - entries.x, [&](int before) {
                             return csr.column[entries.x + before - 1] < first_column;
                         });
    });
    return first_entry;
}

} // namespace compressed_tile

cudaError_t compressed_fill(const compressed *matrix, const rb_csr *csr, cudaStream_t stream)
{
    using namespace compressed_tile;
    return with_real(csr->type, [&](auto real) {
        using T = decltype(real);
        return launch_on(stream, fill_tiles<T>, {unsigned(matrix->tiles), THREADS},
                         static_cast<const T *>(csr->values), *matrix);
    });
}

bool compressed_build(builder *builder, compressed *matrix, const rb_csr *given, int panels,
                      const int *order)
{
    using namespace compressed_tile;
    const CsrPattern csr(*given);
    *matrix = {csr.rows, panels, 1};
    matrix->first_entry = panels > 1 ? cut_into_panels(builder, csr, panels) : csr.row_start;
    if (panels == 1)
        form_bundles(builder, matrix, given, order);
    matrix->inverse_height = Teams::inverse_of(matrix->height);
    const Teams teams(*matrix);
    const int64_t rows = int64_t(panels) * matrix->rows;
    matrix->row_start = kept_array<int64_t>(builder, rows + 1);
    for_each(builder, rows, [matrix = *matrix] __device__(int64_t row) {
        const int2 entries = extent_of(matrix, int(row));
        matrix.row_start[row] = max(1, entries.y - entries.x);
    });
    const int64_t tiles =
        divide_up(sizes_to_starts(builder, matrix->row_start, rows), teams.stride());
    const Grid grid = {unsigned(tiles), THREADS};
    int64_t *starts = scratch_array<int64_t>(builder, tiles + 1);
    launch(builder, encode_tiles, grid, csr, *matrix, starts);

    const size_t value_bytes = type_size(given->type);
    matrix->tiles = int(tiles);
    matrix->lookahead = MIN_BLOCKS_PER_SM * builder->sm_count;
    matrix->column =
        kept_array<uint16_t>(builder, sizes_to_starts(builder, starts, tiles) * CHUNK_SLOTS);
    matrix->tile = kept_array<tile_header>(builder, tiles);
    matrix->code = kept_array<unsigned>(builder, tiles * teams.count() * CODE_WORDS);
    matrix->value = kept_array<char>(builder, tiles * teams.threads() * ENTRIES * value_bytes);
    matrix->parts = shared_rows_build(builder, tiles * teams.height);
    if (panels > 1)
        matrix->panel_sums = kept_array<char>(builder, rows * value_bytes);
    launch(builder, encode_tiles, grid, csr, *matrix, starts);
    if (builder->status == RB_SUCCESS)
        builder_note(builder, compressed_fill(matrix, given, builder->stream));
    return true;
}
