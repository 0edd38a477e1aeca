/* Finds out whether a system fits in shared memory, and builds each block's image. */
#include <cstdlib>

#include "kernels/core/status.h"
#include "kernels/distributed/resident.cuh"
#include "kernels/primitives/spmv/csr.cuh"

/* Fewer blocks make a sum faster, so each gets at least this many entries. */
constexpr int MIN_ENTRIES_OF_BLOCK = 1024;
constexpr int ENTRIES_OF_LANE = 4;
/* A block waits for its longest row. With more than this for a lane, the SpMV's kernels are faster.
 */
constexpr int MAX_ENTRIES_OF_LANE = 96;
/* Every block reads a slot of every other, on all ranks. */
constexpr int MAX_BLOCKS_OF_ALL_RANKS = 1200;

/* The most that any block has. */
struct image_sizes {
    int entries, externals, puts, row_length;
};

/* A row is its entries in the rank's own columns, and then those of the ghosts. */
struct WholeRows {
    csr local, remote;
    const int32_t *boundary_rows;
    int columns; /* the ghosts follow the rank's own */

    __device__ int remote_start(int row) const
    {
        const int before =
            last_where(remote.rows, [&](int i) { return boundary_rows[i - 1] < row; });
        return before ? remote.row_start[before] : 0;
    }

    /* Calls visit(place, column, part, entry) for a row. Places count the entries of all rows. */
    template <class Visit>
    __device__ int2 visit_row(int row, Visit visit) const
    {
        const int first_remote = remote_start(row), end_remote = remote_start(row + 1);
        const int first = local.row_start[row] + first_remote,
                  end = local.row_start[row + 1] + end_remote;
        if (end - first > WARP * MAX_ENTRIES_OF_LANE)
            return {first, end};
        int place = first;
        for (int i = local.row_start[row]; i < local.row_start[row + 1]; i++)
            visit(place++, local.column[i], local, i);
        for (int i = first_remote; i < end_remote; i++)
            visit(place++, local.rows + remote.column[i], remote, i);
        return {first, end};
    }
};

/* A bit for each column, and for each word of those the number of its first external. */
static size_t set_bytes(int64_t columns)
{
    return size_t(divide_up(columns, WARP)) * sizeof(uint2);
}

/* Without `images`, it only finds the sizes. */
__global__ static void __launch_bounds__(MAX_THREADS)
    build_images(const WholeRows matrix, const resident_matrix plan, const flagged_halo halo,
                 image_sizes *sizes, char *images)
{
    extern __shared__ uint2 external_set[];
    __shared__ image_counts counts;
    const int first_row = min(int(blockIdx.x) * plan.rows_of_block, plan.rows);
    const int rows = min(plan.rows_of_block, plan.rows - first_row);
    const int words = int(divide_up(matrix.columns, WARP));
    const auto is_own = [=](int column) { return unsigned(column - first_row) < unsigned(rows); };
    char *image = images + size_t(blockIdx.x) * plan.image.bytes;
    const auto shorts_at = [=](int place) { return reinterpret_cast<uint16_t *>(image + place); };
    const int first_place =
        rows ? matrix.local.row_start[first_row] + matrix.remote_start(first_row) : 0;

    for (int word = threadIdx.x; word < words; word += blockDim.x)
        external_set[word].x = 0;
    if (threadIdx.x == 0)
        counts = {};
    __syncthreads();
    for (int row = threadIdx.x; row < rows; row += blockDim.x) {
        const int2 places =
            matrix.visit_row(first_row + row, [&](int, int column, const csr &, int) {
                if (!is_own(column))
                    atomicOr(&external_set[column / WARP].x, 1U << column % WARP);
            });
        if (places.y - places.x > MAX_ENTRIES_OF_LANE)
            atomicMax(&sizes->row_length, places.y - places.x);
        if (row == rows - 1)
            atomicMax(&sizes->entries, places.y - first_place);
    }
    for (int i = threadIdx.x; i < halo.put_count; i += blockDim.x) {
        const bool is_signal = i >= halo.element_count;
        if (is_signal ? blockIdx.x > 0 : !is_own(halo.send_index[i]))
            continue;
        const int index = atomicAdd(&counts.puts, 1);
        if (!images)
            continue;
        shorts_at(plan.image.put_rows)[index] =
            is_signal ? PUT_OF_SIGNAL : halo.send_index[i] - first_row;
        reinterpret_cast<uint64_t **>(image + plan.image.targets)[index] = halo.targets[i];
    }
    __syncthreads();
    for (int word = threadIdx.x; word < words; word += blockDim.x) {
        unsigned bits = external_set[word].x;
        int index = external_set[word].y = bits ? atomicAdd(&counts.externals, __popc(bits)) : 0;
        for (; bits && images; bits &= bits - 1)
            reinterpret_cast<int *>(image + plan.image.externals)[index++] =
                word * WARP + __ffs(int(bits)) - 1;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicMax(&sizes->externals, counts.externals);
        atomicMax(&sizes->puts, counts.puts);
    }
    if (!images)
        return;

    if (threadIdx.x == 0)
        *reinterpret_cast<image_counts *>(image) = counts;
    for (int row = threadIdx.x; row < rows; row += blockDim.x) {
        const int2 places =
            matrix.visit_row(first_row + row, [&](int place, int column, const csr &part, int i) {
                const uint2 word = external_set[column / WARP];
                shorts_at(plan.image.columns)[place - first_place] =
                    is_own(column) ? column - first_row
                                   : rows + word.y + __popc(word.x & ((1U << column % WARP) - 1));
                dtype_store(part.dtype, image + plan.image.values, place - first_place,
                            dtype_load(part.dtype, part.value, i));
            });
        shorts_at(plan.image.row_start)[row + 1] = places.y - first_place;
    }
}

static resident_image lay_out(image_sizes sizes, int rows, size_t real_size)
{
    int64_t end = sizeof(image_counts);
    const auto place = [&](int64_t count, size_t size) {
        const int64_t first = end;
        end += divide_up(count * int64_t(size), sizeof(int4)) * int64_t(sizeof(int4));
        return int(min_i64(first, INT32_MAX));
    };
    return {place(sizes.puts, sizeof(uint64_t *)),
            place(sizes.entries, real_size),
            place(sizes.externals, sizeof(int)),
            place(rows + 1, sizeof(uint16_t)),
            place(sizes.entries, sizeof(uint16_t)),
            place(sizes.puts, sizeof(uint16_t)),
            place(0, 0)};
}

/* The dynamic shared memory that a block of the kernel can have, which it may then use. */
static size_t allow_shared_memory(gpu *gpu, const void *kernel)
{
    cudaFuncAttributes attributes = {};
    GPU_TRY(gpu, cudaFuncGetAttributes(&attributes, kernel));
    const int bytes = max(0, gpu->info.max_shared_bytes - int(attributes.sharedSizeBytes));
    GPU_TRY(gpu, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    return bytes;
}

static int count_blocks(const rb_dist_matrix *matrix)
{
    const rb_comm *comm = matrix->comm;
    const direct_access &direct = comm->direct;
    int can_cooperate = 0;
    RB_TRY(comm->gpu, get_attribute(cudaDevAttrCooperativeLaunch, &can_cooperate));
    if (!can_cooperate || getenv("RANKBENCH_NO_RESIDENT") ||
        (comm->is_divided &&
         !(direct.has_sums && direct.can_stay_resident && matrix->flagged.inbox)))
        return 0;
    const int most = comm->is_divided
                         ? min(direct.max_waiting_blocks, MAX_BLOCKS_OF_ALL_RANKS / comm->ranks)
                         : comm->gpu->info.sm_count;
    return int(min_i64(most, max_i64(1, matrix->split->mean_entries / MIN_ENTRIES_OF_BLOCK)));
}

struct ImageBuilder {
    const rb_dist_matrix *matrix;
    resident_matrix *plan;
    WholeRows rows;
    image_sizes *sizes;

    void run(char *images) const
    {
        launch(matrix->comm->gpu, build_images,
               {unsigned(plan->blocks), MAX_THREADS, set_bytes(rows.columns)}, rows, *plan,
               dist_matrix_flagged(matrix), sizes, images);
    }

    /* Fills in the plan's shape, and tells whether a block has room for it. */
    bool measure(scope *scratch, const void *kernel, resident_vectors vectors)
    {
        gpu *gpu = matrix->comm->gpu;
        const size_t size = dtype_size(rows.local.dtype), room = allow_shared_memory(gpu, kernel);
        const int64_t entries = int64_t(rows.local.entries) + rows.remote.entries;
        const int64_t columns = plan->rows + matrix->split->halo.ghost_count;
        const size_t least = entries * (size + sizeof(uint16_t)) +
                             size_t(plan->rows) * (vectors.wide + vectors.narrow) * size;
        if (least > plan->blocks * room ||
            set_bytes(columns) >
                allow_shared_memory(gpu, reinterpret_cast<const void *>(build_images)) ||
            !(sizes =
                  static_cast<image_sizes *>(scope_alloc_zeroed(scratch, gpu, 1, sizeof *sizes))))
            return false;
        rows.columns = int(columns);
        plan->rows_of_block = int(divide_up(plan->rows, plan->blocks));
        run(nullptr);
        image_sizes most = {};
        memory_read(gpu, &most, sizes, sizeof most);

        for (plan->lanes = 1; plan->lanes < WARP; plan->lanes *= 2)
            if (most.row_length <= plan->lanes * MAX_ENTRIES_OF_LANE &&
                (2 * plan->lanes * plan->rows_of_block > RESIDENT_THREADS ||
                 entries <= int64_t(plan->rows) * plan->lanes * 2 * ENTRIES_OF_LANE))
                break;
        plan->width = plan->rows_of_block + most.externals;
        plan->image = lay_out(most, plan->rows_of_block, size);
        plan->shared_bytes =
            plan->image.bytes + size * (size_t(vectors.wide) * plan->width +
                                        size_t(vectors.narrow) * plan->rows_of_block);
        /* Lanes that only one long row needs would slow all others. */
        const bool wastes_lanes = most.row_length > MAX_ENTRIES_OF_LANE && plan->lanes > 1 &&
                                  plan->lanes * plan->rows_of_block > 4 * RESIDENT_THREADS &&
                                  entries < int64_t(plan->rows) * plan->lanes * ENTRIES_OF_LANE;
        return most.row_length <= plan->lanes * MAX_ENTRIES_OF_LANE && !wastes_lanes &&
               plan->shared_bytes <= room && max(most.entries, plan->width) < PUT_OF_SIGNAL;
    }
};

/* Collective. */
static void open_slots(resident_matrix *plan, rb_comm *comm, scope *scope)
{
    plan->max_ranks = comm->ranks;
    plan->slots = static_cast<uint64_t *>(comm_alloc_zeroed(
        comm, scope, 2 * SUM_AREAS * 2 * MAX_SUM_TERMS * comm->ranks * plan->blocks,
        2 * sizeof(uint64_t)));
    if (!plan->slots || !comm_sends_directly(comm))
        return;
    void *on_rank[MAX_NODE_RANKS];
    for (int rank = 0; rank < comm->ranks; rank++)
        on_rank[rank] = comm->direct.address_on(comm, plan->slots, rank);
    plan->slots_on = static_cast<uint64_t **>(
        scope_copy(scope, comm->gpu, on_rank, comm->ranks, sizeof(void *)));
}

int resident_plan(resident_matrix *plan, const rb_dist_matrix *matrix, scope *scope,
                  const void *kernel, resident_vectors vectors)
{
    rb_comm *comm = matrix->comm;
    const split_matrix *split = matrix->split;
    struct scope scratch = {nullptr, scope->error};
    *plan = {count_blocks(matrix), split->local.rows};
    ImageBuilder builder = {matrix, plan, {split->local, split->remote, split->boundary_rows}};
    double is_too_large = plan->blocks == 0 || !builder.measure(&scratch, kernel, vectors);
    if (comm_agree(comm, &is_too_large, 1) || is_too_large > 0) {
        plan->blocks = 0;
    } else {
        /* One allocation, since each takes longer than a small solve. */
        const size_t image_bytes = size_t(plan->blocks) * plan->image.bytes;
        const size_t element_bytes = 4 * size_t(plan->rows) * dtype_size(split->local.dtype);
        char *memory = static_cast<char *>(scope_alloc_zeroed(
            scope, comm->gpu, 1, image_bytes + element_bytes + sizeof(resident_rounds)));
        if (memory) {
            plan->images = memory;
            plan->elements = reinterpret_cast<uint64_t *>(memory + image_bytes);
            plan->rounds =
                reinterpret_cast<resident_rounds *>(memory + image_bytes + element_bytes);
            builder.run(memory);
        }
        open_slots(plan, comm, scope);
    }
    scope_close(&scratch);
    return comm_agree(comm, nullptr, 0);
}

void resident_launch(const resident_matrix *plan, const rb_dist_matrix *matrix, const void *kernel,
                     const void *argument)
{
    const rb_comm *comm = matrix->comm;
    const mailboxes &boxes = comm->direct.boxes;
    resident_matrix now = *plan;
    now.ranks = max(1, boxes.ranks);
    now.rank = boxes.ranks ? boxes.rank : 0;
    now.halo = dist_matrix_flagged(matrix);
    now.limit = boxes.limit;
    void *arguments[] = {&now, const_cast<void *>(argument)};
    GPU_TRY(comm->gpu,
            cudaLaunchCooperativeKernel(kernel, plan->blocks, RESIDENT_THREADS, arguments,
                                        plan->shared_bytes, comm->gpu->streams[STREAM_COMPUTE]));
}
