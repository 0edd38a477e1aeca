/* Builds the format of jagged.cuh, a block to a tile: one pass finds the sizes, and one writes. */
#include "kernels/primitives/spmv/jagged.cuh"

namespace jagged_tile
{

/* A tile has the rows that begin in one stride of work. A row counts as so many more entries. */
constexpr int ROW_WORK = 2, MIN_STRIDE = 512;
template <class T>
constexpr int MAX_STRIDE = 16384 / sizeof(T);
template <class T>
constexpr int BUILD_THREADS = MAX_STRIDE<T> / 8;
constexpr int LINE_UNITS = 128 / sizeof(Unit);
constexpr int EPILOGUE_SHARED_BYTES = 8192;

__device__ int first_row_of(int tile, CsrPattern csr, int stride)
{
    return last_where(csr.rows, [&](int row) {
        return csr.row_start[row - 1] + int64_t(ROW_WORK) * (row - 1) < int64_t(tile) * stride;
    });
}

/* For the numbers below `count`. */
__device__ int bits_below(unsigned count)
{
    return 32 - __clz(int(max(count, 1U) - 1));
}

/* A bitonic sort by the whole block. `keys` has room up to the next power of two. */
__device__ void sort_in_block(unsigned *keys, int count)
{
    const int size = 1 << bits_below(count);
    for (int i = count + threadIdx.x; i < size; i += blockDim.x)
        keys[i] = UINT32_MAX;
    __syncthreads();
    for (int run = 2; run <= size; run *= 2)
        for (int distance = run / 2; distance > 0; distance /= 2) {
            for (int i = threadIdx.x; i < size / 2; i += blockDim.x) {
                const int low = 2 * i - (i & (distance - 1));
                const unsigned a = keys[low], b = keys[low + distance];
                if ((a > b) == !(low & run))
                    keys[low] = b, keys[low + distance] = a;
            }
            __syncthreads();
        }
}

__device__ void put_bits(Unit *string, unsigned first, uint64_t bits)
{
    unsigned *words = reinterpret_cast<unsigned *>(string) + first / 32;
    bits <<= first % 32;
    atomicOr(words, unsigned(bits));
    if (bits >> 32)
        atomicOr(words + 1, unsigned(bits >> 32));
}

__device__ int units_for(int bits)
{
    return int(divide_up(bits, UNIT_BITS));
}

/* By a whole warp. Calls visit(position) for each of the lane's values, in their order. */
template <class T, class Visit>
__device__ void walk_values(const Lane &lane, Visit visit)
{
    constexpr int PACK = Pack<T>::SIZE;
    int unit = lane.starts.groups + threadIdx.x % WARP;
    for (unsigned end = GROUP;
         const int active = __popc(__ballot_sync(ALL_LANES, end <= lane.length));
         end += GROUP, unit += GROUP / PACK * active)
        if (end <= lane.length)
#pragma unroll
            for (int i = 0; i < GROUP; i++)
                visit((unit + i / PACK * active) * PACK + i % PACK);
    walk_tail(lane, [&](int, int position) { visit(position); });
}

/* What a block finds out about its tile, in shared memory. All threads call the steps in turn. */
template <class T>
struct Draft {
    static constexpr int BLOCK = BUILD_THREADS<T>, TABLE_SIZE = 2 * MAX_STRIDE<T>;
    static constexpr int MAX_ROWS = MAX_STRIDE<T> / ROW_WORK;
    static_assert(MAX_STRIDE<T> + JAGGED_MAX_ROW < TABLE_SIZE);
    static constexpr unsigned NO_COLUMN = UINT32_MAX;

    jagged_header header;
    unsigned columns[TABLE_SIZE]; /* a hash table, and then the slots' */
    unsigned order[MAX_ROWS];     /* the rows, by falling number of groups */
    unsigned leaders[MAX_ROWS / WARP];
    SliceStarts starts[MAX_ROWS / WARP]; /* at first the sizes */
    int slots, longest;

    __device__ void begin(const CsrPattern &csr, int first_row, int end_row)
    {
        if (threadIdx.x == 0) {
            header = {0, first_row, 0, uint16_t(end_row - first_row)};
            slots = longest = 0;
        }
        for (int i = threadIdx.x; i < TABLE_SIZE; i += BLOCK)
            columns[i] = NO_COLUMN;
        __syncthreads();
        for (int row = threadIdx.x; row < header.rows; row += BLOCK) {
            const int2 entries = csr.extent(first_row + row);
            order[row] = (JAGGED_MAX_ROW - (entries.y - entries.x) / GROUP) * MAX_ROWS + row;
            atomicMax(&longest, entries.y - entries.x);
        }
        sort_in_block(order, header.rows);
    }

    __device__ void insert(unsigned column)
    {
        for (unsigned at = __umulhi(column * 0x9e3779b1U, TABLE_SIZE);; at = (at + 1) % TABLE_SIZE)
            if (const unsigned old = atomicCAS(columns + at, NO_COLUMN, column);
                old == NO_COLUMN || old == column)
                return;
    }

    __device__ void find_columns(const CsrPattern &csr)
    {
        const int *row_start = csr.row_start + header.first_row;
        for (int i = row_start[0] + threadIdx.x; i < row_start[header.rows]; i += BLOCK)
            insert(csr.column[i]);
        __syncthreads();
        unsigned own[TABLE_SIZE / BLOCK];
        int count = 0;
#pragma unroll
        for (int i = 0; i < TABLE_SIZE / BLOCK; i++)
            count += (own[i] = columns[i * BLOCK + threadIdx.x]) != NO_COLUMN;
        int at = atomicAdd(&slots, count);
        __syncthreads();
#pragma unroll
        for (const unsigned column : own)
            if (column != NO_COLUMN)
                columns[at++] = column;
        sort_in_block(columns, slots);
    }

    /* It leaves out the members that measure_slices fills in. */
    __device__ Lane lane_at(const CsrPattern &csr, int index, int *first_entry) const
    {
        const bool has_row = index < header.rows;
        const unsigned row = has_row ? order[index] % MAX_ROWS : 0;
        const int2 entries = has_row ? csr.extent(header.first_row + row) : int2{};
        *first_entry = entries.x;
        return {has_row, false, row, unsigned(entries.y - entries.x)};
    }

    __device__ void measure_slices(const CsrPattern &csr)
    {
        for_each_lane(header.rows, [&](int index) {
            int entry;
            const Lane lane = lane_at(csr, index, &entry);
            const unsigned length = lane.length;
            bool follows = __shfl_up_sync(ALL_LANES, length, 1) == length && index % WARP > 0;
            for (unsigned i = 0; __any_sync(ALL_LANES, follows && i < length); i++) {
                const int column = i < length ? csr.column[entry + i] : -1;
                follows &= __shfl_up_sync(ALL_LANES, column, 1) == column;
            }
            const unsigned of_slice = __ballot_sync(ALL_LANES, lane.has_row && !follows);
            const auto total = [](unsigned part) { return uint16_t(warp_reduce<Sum>(part)); };
            const SliceStarts sizes = {total(length / GROUP * (GROUP / Pack<T>::SIZE)),
                                       total(length % GROUP),
                                       total(follows ? 0 : (length + GROUP - 1) / GROUP)};
            if (index % WARP == 0)
                leaders[index / WARP] = of_slice, starts[index / WARP] = sizes;
        });
        __syncthreads();
    }

    /* By one thread. */
    __device__ void lay_out()
    {
        const int slices = int(divide_up(header.rows, WARP));
        SliceStarts end = {};
        for (int i = 0; i < slices; i++)
            end.tails += starts[i].groups * Pack<T>::SIZE;
        for (int i = 0; i < slices; i++) {
            const SliceStarts sizes = starts[i];
            starts[i] = end;
            end.groups += sizes.groups, end.tails += sizes.tails, end.codes += sizes.codes;
        }
        /* With another width, a code could reach into a third word. */
        const int slot_bits = bits_below(slots);
        header.slot_bits = slot_bits <= 10 ? slot_bits : slot_bits <= 12 ? 12 : 16;
        header.slots = slots;
        header.first_column = slots ? int(columns[0]) : 0;
        header.column_bits = slots ? bits_below(columns[slots - 1] - columns[0] + 1) : 0;
        header.row_bits = bits_below(header.rows);
        header.record_bits = 1 + header.row_bits + bits_below(longest + 1);
        header.slices_at = divide_up(end.tails, Pack<T>::SIZE);
        header.records_at = header.slices_at + units_for(slices * 8 * sizeof(SliceStarts));
        header.codes_at = header.records_at + units_for(header.rows * header.record_bits);
        header.columns_at = header.codes_at + units_for(end.codes * GROUP * header.slot_bits);
    }

    __device__ void write_codes(Unit *tile, const Lane &lane, const int *column) const
    {
        int first = lane.starts.codes;
        const auto write_code = [&](int count) {
            const unsigned writers = __ballot_sync(ALL_LANES, lane.is_leader && count > 0);
            uint64_t code = 0;
            for (int i = 0; lane.is_leader && i < count; i++) {
                const unsigned own = *column++;
                code |= uint64_t(last_where(slots - 1, [&](int at) { return columns[at] <= own; }))
                        << i * header.slot_bits;
            }
            if (code)
                put_bits(tile + header.codes_at,
                         (first + lanes_before(writers)) * GROUP * header.slot_bits, code);
            first += __popc(writers);
        };
        for (unsigned end = GROUP; __any_sync(ALL_LANES, end <= lane.length); end += GROUP)
            write_code(end <= lane.length ? GROUP : 0);
        write_code(lane.length % GROUP);
    }

    /* All but the values, into zeros. */
    __device__ void write(const CsrPattern &csr, Unit *tile) const
    {
        for_each_lane(header.rows, [&](int index) {
            int entry;
            Lane lane = lane_at(csr, index, &entry);
            lane.is_leader = leaders[index / WARP] >> index % WARP & 1;
            lane.starts = starts[index / WARP];
            if (index % WARP == 0)
                reinterpret_cast<SliceStarts *>(tile + header.slices_at)[index / WARP] =
                    lane.starts;
            if (lane.has_row)
                put_bits(tile + header.records_at, index * header.record_bits,
                         (lane.length << header.row_bits | lane.row) << 1 | lane.is_leader);
            write_codes(tile, lane, csr.column + entry);
        });
        for (int slot = threadIdx.x; slot < slots; slot += BLOCK)
            put_bits(tile + header.columns_at, slot * header.column_bits,
                     columns[slot] - columns[0]);
    }
};

/* The most that any tile has. */
struct Largest {
    int rows, column_units, tile_units;
};

/* Without `matrix.data`, it only puts the tile's size into `starts`. */
template <class T>
__global__ void __launch_bounds__(BUILD_THREADS<T>)
    encode_tiles(CsrPattern csr, const int64_t *first_rows, jagged matrix, int64_t *starts,
                 Largest *largest)
{
    __shared__ Draft<T> draft;
    draft.begin(csr, int(first_rows[blockIdx.x]), int(first_rows[blockIdx.x + 1]));
    draft.find_columns(csr);
    draft.measure_slices(csr);
    if (threadIdx.x == 0)
        draft.lay_out();
    __syncthreads();
    if (matrix.data)
        draft.write(csr, static_cast<Unit *>(matrix.data) + starts[blockIdx.x]);
    if (threadIdx.x > 0)
        return;
    if (matrix.data) {
        matrix.header[blockIdx.x] = draft.header;
        matrix.header[blockIdx.x].start = unsigned(starts[blockIdx.x]);
        return;
    }
    starts[blockIdx.x] =
        divide_up(draft.header.columns_at + column_units(draft.header), LINE_UNITS) * LINE_UNITS;
    atomicMax(&largest->rows, draft.header.rows);
    atomicMax(&largest->column_units, column_units(draft.header));
    atomicMax(&largest->tile_units, draft.header.columns_at + draft.slots / Pack<T>::SIZE + 1);
}

/* Through shared memory, so that the loads and the stores are both coalesced. */
template <class T>
__global__ void __launch_bounds__(THREADS) fill_values(Csr<T> csr, jagged matrix)
{
    __shared__ T staged[MAX_STRIDE<T> + JAGGED_MAX_ROW];
    const jagged_header header = matrix.header[blockIdx.x];
    Unit *tile = static_cast<Unit *>(matrix.data) + header.start;
    const int *row_start = csr.row_start + header.first_row;
    const int first = row_start[0], count = row_start[header.rows] - first;
    for (int i = threadIdx.x; i < count; i += THREADS)
        __pipeline_memcpy_async(staged + i, csr.value + first + i, sizeof(T));
    __pipeline_commit();
    for (int i = header.slices_at + threadIdx.x; i < header.codes_at; i += THREADS)
        prefetch_to_l2(tile + i);
    __pipeline_wait_prior(0);
    __syncthreads();
    for_each_lane(header.rows, [&](int index) {
        const Lane lane = read_lane(header, tile, index);
        const T *value = staged + row_start[lane.row] - first;
        walk_values<T>(lane,
                       [&](int position) { reinterpret_cast<T *>(tile)[position] = *value++; });
    });
}

/* Every block gets the same number of tiles. */
int choose_stride(const builder *builder, int64_t work, int max_stride)
{
    const int64_t blocks = BLOCKS_PER_SM * builder->sm_count;
    return int(max_i64(MIN_STRIDE, divide_up(work, divide_up(work, blocks * max_stride) * blocks)));
}

template <class T>
bool build(builder *builder, jagged *matrix, const rb_csr *given)
{
    const CsrPattern csr(*given);
    const int64_t work = csr.entries + int64_t(ROW_WORK) * csr.rows;
    const int stride = choose_stride(builder, work, MAX_STRIDE<T>);
    *matrix = {int(divide_up(work, stride))};
    const Grid grid = {unsigned(matrix->tiles), BUILD_THREADS<T>};
    int64_t *starts = scratch_array<int64_t>(builder, 2 * (matrix->tiles + 1));
    int64_t *first_rows = starts + matrix->tiles + 1;
    for_each(builder, matrix->tiles + 1, [=] __device__(int64_t tile) {
        first_rows[tile] = first_row_of(int(tile), csr, stride);
    });
    Largest *found = scratch_value<Largest>(builder);
    launch(builder, encode_tiles<T>, grid, csr, first_rows, *matrix, starts, found);
    const int64_t units = sizes_to_starts(builder, starts, matrix->tiles);
    const Largest largest = read_value(builder, found);
    matrix->sum_units = int(divide_up(largest.rows, LINE_UNITS * Pack<T>::SIZE) * LINE_UNITS);
    matrix->column_units = int(divide_up(largest.column_units, LINE_UNITS) * LINE_UNITS);
    matrix->shared_bytes =
        (matrix->sum_units + matrix->column_units + largest.tile_units) * int(sizeof(Unit));
    matrix->max_shared_bytes = builder->max_shared_bytes - EPILOGUE_SHARED_BYTES;
    if (matrix->shared_bytes > matrix->max_shared_bytes || units > UINT32_MAX)
        return false;

    matrix->data = kept_array<Unit>(builder, units);
    matrix->header = kept_array<jagged_header>(builder, matrix->tiles);
    builder_clear(builder, matrix->data, units * sizeof(Unit));
    launch(builder, encode_tiles<T>, grid, csr, first_rows, *matrix, starts, found);
    if (builder->status == RB_SUCCESS)
        builder_note(builder, jagged_fill(matrix, given, builder->stream));
    return true;
}

} // namespace jagged_tile

cudaError_t jagged_fill(const jagged *matrix, const rb_csr *csr, cudaStream_t stream)
{
    return with_real(csr->type, [&](auto real) {
        using T = decltype(real);
        return launch_on(stream, jagged_tile::fill_values<T>,
                         {unsigned(matrix->tiles), jagged_tile::THREADS}, Csr<T>(*csr), *matrix);
    });
}

bool jagged_build(builder *builder, jagged *matrix, const rb_csr *csr)
{
    return with_real(csr->type, [&](auto real) {
        return jagged_tile::build<decltype(real)>(builder, matrix, csr);
    });
}
