/* Finds out whether a resident kernel suits a system, and divides a block's shared memory. */
#include <cstdlib>

#include "kernels/core/status.h"
#include "kernels/distributed/resident_images.cuh"

/* Fewer blocks make a sum faster, so each gets at least this many entries. */
constexpr int MIN_ENTRIES_OF_BLOCK = 1024;
/* Every block reads a slot of every other, on all ranks. */
constexpr int MAX_BLOCKS_OF_ALL_RANKS = 1200;
constexpr int MAX_ROW_LENGTH = 3072;
/* A larger matrix gains too little to be worth a further copy. In sizes of L2. */
constexpr int MAX_MATRIX_SIZE = 8;

static int64_t whole_packs(int64_t bytes)
{
    return divide_up(bytes, sizeof(int4)) * int64_t(sizeof(int4));
}

static resident_image lay_out(image_sizes sizes)
{
    int64_t end = sizeof(image_counts);
    const auto place = [&](int64_t count, size_t size) {
        const int64_t first = end;
        end += whole_packs(count * int64_t(size));
        return int(min_i64(first, INT32_MAX));
    };
    return {place(sizes.puts, sizeof(uint64_t *)), place(sizes.externals, sizeof(int)),
            place(sizes.puts, sizeof(uint16_t)), place(sizes.shared_rows, sizeof(uint16_t)),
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
    /* Under MPS, another job's kernel that waits for a rank could hold an SM that this one needs.
     */
    const bool has_strangers = !comm->is_divided && comm->gpu->jobs == 0 && gpu_has_mps();
    if (!can_cooperate || has_strangers || getenv("RANKBENCH_NO_RESIDENT") ||
        (comm->is_divided &&
         !(direct.has_sums && direct.can_stay_resident && matrix->flagged.inbox)))
        return 0;
    const int most = comm->is_divided
                         ? min(direct.max_waiting_blocks, MAX_BLOCKS_OF_ALL_RANKS / comm->ranks)
                         : int(gpu_part_of(comm->gpu, comm->gpu->info.sm_count));
    return int(min_i64(most, max_i64(1, matrix->split->mean_entries / MIN_ENTRIES_OF_BLOCK)));
}

/* The sizes of a rank's system. */
struct Shape {
    int64_t entries, real_size, batch_size;
    resident_vectors vectors;
    int64_t room; /* a block's shared memory */
    int64_t l2_bytes;

    Shape(const rb_dist_matrix *matrix, const void *kernel, resident_vectors vectors)
        : entries(int64_t(matrix->split->local.entries) + matrix->split->remote.entries),
          real_size(int64_t(dtype_size(matrix->split->local.dtype))),
          batch_size(real_size == sizeof(float) ? sizeof(Batch<float>) : sizeof(Batch<double>)),
          vectors(vectors), room(int64_t(allow_shared_memory(matrix->comm->gpu, kernel))),
          l2_bytes(gpu_part_of(matrix->comm->gpu, matrix->comm->gpu->info.l2_bytes))
    {
    }

    int64_t spilled_bytes(const resident_matrix &plan) const
    {
        return (vectors.count - plan.kept_vectors) * real_size * plan.rows;
    }
};

/* More lanes for a row even out the warps, but leave more of them idle on short rows. */
static int choose_lanes(const resident_matrix &plan, int64_t entries, int longest_row)
{
    constexpr int MIN_STEPS_OF_SLICE = 4;
    const int64_t steps_of_warp = entries / plan.blocks / RESIDENT_THREADS;
    int lanes = 1;
    while (lanes < WARP && longest_row > lanes * max_i64(BATCH_STEPS, steps_of_warp / 2) &&
           (2 * lanes * plan.rows_of_block <= RESIDENT_THREADS ||
            entries >= int64_t(plan.rows) * 2 * lanes * MIN_STEPS_OF_SLICE))
        lanes *= 2;
    return lanes;
}

/* The vectors come first, since an iteration reads and writes them. False if there is no room. */
static bool divide_memory(resident_matrix *plan, const Shape &shape, image_sizes most)
{
    plan->max_externals = most.externals;
    plan->batches_of_block = max(0, most.batches);
    plan->image = lay_out(most);
    const int64_t columns = int64_t(plan->rows_of_block) + most.externals + 1;
    const int64_t vector_bytes = max_i64(1, plan->rows_of_block * shape.real_size);
    int64_t left = shape.room - plan->image.bytes -
                   (columns + shape.vectors.has_more_externals * most.externals) * shape.real_size;
    if (left < 0 || columns > ENDS_SLICE)
        return false;
    plan->kept_vectors = int(min_i64(shape.vectors.count, left / vector_bytes));
    left -= plan->kept_vectors * vector_bytes;
    plan->kept_batches = int(min_i64(plan->batches_of_block, left / shape.batch_size));
    plan->shared_bytes = shape.room - left + plan->kept_batches * shape.batch_size;
    /* A matrix that passes through all of L2 would find nothing there the next time. */
    constexpr int CACHED_PERCENT = 40;
    plan->cached_batches =
        int(max_i64(0, shape.l2_bytes * CACHED_PERCENT / 100 - shape.spilled_bytes(*plan)) /
            plan->blocks / shape.batch_size);
    return true;
}

/* Compares the bytes that an iteration moves. The time between kernels counts as bytes too, a byte
 * in shared memory as a quarter, and a spilled vector's as 3.5: it is read, written and waited for.
 * All blocks take as long as the one with the most. */
static bool is_faster(const resident_matrix &plan, const Shape &shape,
                      const rb_dist_spmv_plan *spmv)
{
    constexpr int64_t INDEX_BYTES = 3, WITH_OTHER_RANKS = 8;
    constexpr int64_t BYTES_OF_LAUNCHES = 40 << 10; /* that an SM could read meanwhile */
    const int64_t own =
        (plan.batches_of_block - 3 * plan.kept_batches / 4) * shape.batch_size * plan.blocks +
        7 * shape.spilled_bytes(plan) / 2 + 4 * shape.real_size * plan.max_externals * plan.blocks;
    const int64_t other =
        shape.entries *
            (shape.real_size + (spmv->local.info.format == RB_SPMV_DIA ? 0 : INDEX_BYTES)) +
        shape.vectors.moved_otherwise * shape.real_size * plan.rows +
        BYTES_OF_LAUNCHES * plan.blocks * (spmv->matrix->comm->is_divided ? WITH_OTHER_RANKS : 1);
    return own <= other;
}

/* Fills in all but the plan's arrays, and tells whether the system suits. */
static bool measure(resident_matrix *plan, ImageBuilder *images, const Shape &shape,
                    const rb_dist_spmv_plan *spmv)
{
    plan->rows_of_block = int(max_i64(1, divide_up(plan->rows, plan->blocks)));
    const int64_t matrix_bytes = shape.entries * shape.batch_size / (WARP * BATCH_STEPS);
    if (plan->rows_of_block * shape.real_size > shape.room || plan->rows_of_block >= ENDS_SLICE ||
        matrix_bytes > MAX_MATRIX_SIZE * shape.l2_bytes + plan->blocks * shape.room)
        return false;
    const int longest_row = images->open();
    if (longest_row > MAX_ROW_LENGTH)
        return false;
    plan->lanes = choose_lanes(*plan, shape.entries, longest_row);
    return divide_memory(plan, shape, images->choose_order()) && is_faster(*plan, shape, spmv);
}

/* One allocation, since each takes longer than a small solve. False if memory is out. */
static bool build(resident_matrix *plan, const ImageBuilder &images, const Shape &shape,
                  scope *scope)
{
    gpu *gpu = images.matrix->comm->gpu;
    const int64_t rows = plan->rows;
    int64_t bytes = 0;
    const auto place = [&](int64_t size) {
        return (bytes += whole_packs(size)) - whole_packs(size);
    };
    const int64_t batches = place(plan->batches_of_block * shape.batch_size * plan->blocks),
                  image = place(int64_t(plan->blocks) * plan->image.bytes),
                  order = place(rows * int64_t(sizeof(int32_t))),
                  spilled = place(shape.spilled_bytes(*plan)),
                  elements = place(4 * rows * shape.real_size),
                  rounds = place(sizeof(resident_rounds));
    constexpr int64_t ALLOCATION_SLACK = 8 << 20;
    if (bytes + ALLOCATION_SLACK > gpu_part_of(gpu, gpu_free_bytes(gpu)))
        return false;
    char *memory = static_cast<char *>(scope_alloc(scope, gpu, bytes, 1));
    if (!memory)
        return false;
    gpu_set(gpu, memory + elements, 0, bytes - elements);
    memory_copy(gpu, memory + order, images.tiling.order, rows * sizeof(int32_t));
    plan->batches = memory + batches;
    plan->images = memory + image;
    plan->order = reinterpret_cast<int32_t *>(memory + order);
    plan->spilled_vectors = memory + spilled;
    plan->elements = reinterpret_cast<uint64_t *>(memory + elements);
    plan->rounds = reinterpret_cast<resident_rounds *>(memory + rounds);
    images.build();
    return true;
}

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

int resident_plan(resident_matrix *plan, const rb_dist_spmv_plan *spmv, scope *scope,
                  const void *kernel, resident_vectors vectors)
{
    const rb_dist_matrix *matrix = spmv->matrix;
    rb_comm *comm = matrix->comm;
    *plan = {count_blocks(matrix), matrix->split->local.rows};
    const Shape shape(matrix, kernel, vectors);
    builder steps = builder_begin(comm->gpu->streams[STREAM_COMPUTE]);
    ImageBuilder images = {&steps, matrix, plan};
    double is_refused = plan->blocks == 0 || !measure(plan, &images, shape, spmv) || steps.status;
    if (comm_agree(comm, &is_refused, 1) == 0 && is_refused == 0)
        is_refused = !build(plan, images, shape, scope);
    /* The other kernels need no further memory, so its lack is no failure. */
    if (const rb_status status = builder_end(&steps); status != RB_ERROR_OUT_OF_MEMORY)
        gpu_note_status(comm->gpu, status, "the plan of the resident kernel");
    if (comm_agree(comm, &is_refused, 1) || is_refused > 0)
        plan->blocks = 0;
    else
        open_slots(plan, comm, scope);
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
