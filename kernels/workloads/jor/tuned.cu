/*
 * tuned: a fused SpMV epilogue, so a sweep is one kernel. The tuned SpMV hands each row's sum
 * straight to the update, and the largest change goes to the residual buffer. A boundary row, which
 * also needs other ranks, keeps its local sum in the next iterate, and a second kernel finishes it
 * after the halo exchange. With direct access, the first kernel puts the halo, and the second
 * also finds the largest change of all ranks. Convergence is checked on the GPU.
 */
#include "kernels/distributed/resident.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/workloads/jor/update.cuh"

template <class T>
static UpdateEpilogue<T> make_epilogue(const jor_task *task, const temporal_block *temporal_block,
                                       const uint32_t *boundary_mask, flagged_halo halo)
{
    return {{*task},
            boundary_mask,
            temporal_block->check,
            static_cast<double *>(temporal_block->norms),
            halo};
}

void jor_tuned_local(const jor_task *task, const temporal_block *temporal_block, spmv *spmv,
                     const jor_boundary *boundary)
{
    with_real(task->off_diagonal->dtype, [&](auto real) {
        using T = decltype(real);
        spmv_with_epilogue(
            spmv, static_cast<const T *>(task->x),
            make_epilogue<T>(task, temporal_block, boundary->mask, boundary->rows.flagged));
    });
}

template <class T>
__global__ static void __launch_bounds__(MAX_THREADS)
    finish_boundary(const jor_boundary boundary, UpdateEpilogue<T> epilogue, const mailboxes boxes)
{
    wait_for_last_kernel(false);
    if (!epilogue.begin())
        return;
    for_each_boundary_row<T>(boundary.rows, [&](int row, T remote) {
        epilogue.row(row, epilogue.relaxation.next()[row] + remote);
    });
    epilogue.end();
    if (epilogue.norm && boxes.ranks > 0 && threadIdx.x < WARP &&
        is_last_to_finish(boundary.arrivals))
        warp_allreduce<Max>(boxes, epilogue.norm, 1);
}

void jor_tuned_boundary(const jor_task *task, const temporal_block *temporal_block,
                        const rb_comm *comm, const jor_boundary *boundary)
{
    const mailboxes boxes = comm->direct.has_sums ? comm->direct.boxes : mailboxes{};
    if (!boundary_has_work(&boundary->rows) && boxes.ranks == 0)
        return;
    with_real(task->off_diagonal->dtype, [&](auto real) {
        using T = decltype(real);
        launch_dependent_on(comm->gpu, STREAM_COMPUTE, boundary->rows.flagged.inbox,
                            finish_boundary<T>, boundary_grid(comm, boundary->rows), *boundary,
                            make_epilogue<T>(task, temporal_block, nullptr, {}), boxes);
    });
}

void jor_mark_boundary(const jor_boundary *boundary, uint32_t *mask)
{
    const int32_t *rows = boundary->rows.rows;
    for_each(gpu_current(), boundary->rows.remote.rows,
             [=] __device__(int64_t i) { atomicOr(mask + rows[i] / WARP, 1U << rows[i] % WARP); });
}

/* Max, for numbers that are not negative. Their bits order like integers, with a NaN above all. */
struct MaxOfMagnitudes {
    template <class T>
    __device__ static T identity()
    {
        return 0;
    }

    __device__ double operator()(double a, double b) const
    {
        return same_bits<double>(max(same_bits<uint64_t>(a), same_bits<uint64_t>(b)));
    }
};

/* Two instructions, in place of ten shuffles. */
template <>
__device__ inline double warp_reduce<MaxOfMagnitudes>(double value)
{
    const uint64_t bits = same_bits<uint64_t>(value);
    const unsigned own = unsigned(bits >> 32), high = warp_max(own);
    return same_bits<double>(uint64_t(high) << 32 | warp_max(own == high ? unsigned(bits) : 0));
}

template <>
__device__ inline double warp_reduce<MaxOfMagnitudes, RESIDENT_WARPS>(double value)
{
    return warp_reduce<MaxOfMagnitudes>(value); /* both halves of the warp hold the same values */
}

/* tuned, as a resident kernel: one kernel makes many sweeps. The new iterate
 * travels beside the largest change, so a sweep waits once. */
template <class T>
__global__ static void __launch_bounds__(RESIDENT_THREADS, 1)
    sweep_resident(const __grid_constant__ resident_matrix plan,
                   const __grid_constant__ jor_resident_run run)
{
    const sweep_loop &loop = run.loop;
    const Relaxation<T> relaxation = {run.task};
    const auto iterate = [&](int64_t sweep) {
        return sweep % 2 ? run.task.next : const_cast<void *>(run.task.x);
    };
    ResidentBlock<T> block(plan);
    T *x = block.load(block.factor, iterate(loop.done));
    T *before = block.load(block.new_vector(), iterate(loop.done + 1));
    const T *b = block.load(block.new_vector(), run.task.b);
    const T *diagonal = block.load(block.new_vector(), run.task.diagonal);
    block.begin(true);

    int64_t sweep = loop.done;
    int64_t next_check = loop.check_every ? (sweep / loop.check_every + 1) * loop.check_every : 0;
    convergence_status status = {};
    while (sweep < loop.last && status.state == SOLVE_RUNNING) {
        T *sums = before, largest = 0;
        block.multiply([&](int row, T sum) { sums[row] = sum; });
        __syncthreads();
        block.for_each(
            block.rows,
            [&](int row) {
                return Pack<T, 2>{b[row] - sums[row], diagonal[row]};
            },
            [&](int row, Pack<T, 2> loaded) {
                const T old = x[row], next = relaxation.relax(old, loaded.at[0], loaded.at[1]);
                before[row] = old;
                x[row] = next;
                largest = Max()(largest, relaxation.change(old, next));
            });
        double norm[] = {fabs(double(largest))};
        block.template contribute<MaxOfMagnitudes, 0>(norm);
        block.exchange();
        block.template await_totals<MaxOfMagnitudes, 0>(norm);
        if (++sweep == next_check) {
            status = convergence_check(&loop.criterion, sweep, norm[0]);
            next_check += loop.check_every;
        }
    }
    block.store(iterate(sweep), x);
    block.store(iterate(sweep + 1), before);
    block.end();
    if (status.sweep > 0 && thread_index() == 0)
        *loop.status = status;
}

const void *jor_resident_kernel(dtype dtype)
{
    return reinterpret_cast<const void *>(dtype == DTYPE_F32 ? sweep_resident<float>
                                                             : sweep_resident<double>);
}
