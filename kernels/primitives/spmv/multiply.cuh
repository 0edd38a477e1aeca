/*
 * SpMV in a plan's format, with an epilogue: what becomes of a row's sum is the caller's, so that a
 * solver can fuse its update. An `Epilogue` has, on the GPU:
 *
 *   bool begin()              every thread, first; false ends the kernel
 *   void row(int row, T sum)  once for each row
 *   void end()                every thread, last
 */
#pragma once

#include "kernels/primitives/spmv/compressed.cuh"
#include "kernels/primitives/spmv/diagonals.cuh"
#include "kernels/primitives/spmv/jagged.cuh"
#include "kernels/primitives/spmv/merge_path.cuh"
#include "kernels/primitives/spmv/sorted.cuh"

/* Once before spmv_launch. What it sets depends on the format and the GPU, not on the matrix. */
template <class T, class Epilogue>
cudaError_t spmv_configure(const rb_spmv_plan *plan, int *resident_blocks)
{
    if (plan->format == RB_SPMV_SORTED)
        return cudaFuncSetAttribute(multiply_sorted<T, Epilogue>,
                                    cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    plan->sorted.max_sum_bytes);
    if (plan->format == RB_SPMV_JAGGED)
        return configure_jagged(plan, multiply_jagged<T, Epilogue>, resident_blocks);
    if (plan->format != RB_SPMV_DIA)
        return cudaSuccess;
    return count_resident_blocks(resident_blocks, multiply_diagonals<T, Epilogue>, DIAGONAL_THREADS,
                                 plan->sm_count);
}

/* No kernel that calls the epilogue has more blocks. */
inline int64_t spmv_max_blocks(const rb_spmv_plan &plan, int threads_per_sm)
{
    switch (plan.format) {
    case RB_SPMV_MERGE_PATH:
        return plan.merge_path.tiles;
    case RB_SPMV_COMPRESSED:
        return plan.compressed.panels == 1 ? plan.compressed.tiles : divide_up(plan.csr.rows, WARP);
    case RB_SPMV_JAGGED:
        return min_i64(plan.jagged.tiles,
                       plan.sm_count * jagged_tile::BLOCKS_PER_SM * (1 + plan.more_waves));
    case RB_SPMV_SORTED:
        return max_i64(plan.sorted.blocks, piece_grid(plan.sorted).blocks.x);
    default:
        return min_i64(divide_up(plan.csr.rows, DIAGONAL_THREADS),
                       plan.sm_count * (threads_per_sm / DIAGONAL_THREADS) * (1 + plan.more_waves));
    }
}

/* For a matrix with at least one row. */
template <class T, class Epilogue>
cudaError_t spmv_launch(const rb_spmv_plan *plan, int resident_blocks, const T *x,
                        Epilogue epilogue, cudaStream_t stream)
{
    const Csr<T> csr(plan->csr);
    switch (plan->format) {
    case RB_SPMV_MERGE_PATH:
        return launch_merge_path(csr, plan->merge_path, x, epilogue, stream);
    case RB_SPMV_COMPRESSED:
        return launch_compressed(plan->compressed, x, epilogue, stream);
    case RB_SPMV_JAGGED:
        return launch_on(stream, multiply_jagged<T, Epilogue>,
                         jagged_grid(plan->jagged, resident_blocks * (1 + plan->more_waves)),
                         plan->jagged, x, epilogue);
    case RB_SPMV_SORTED:
        return launch_sorted(csr, plan->sorted, x, epilogue, stream);
    default:
        return launch_diagonals(plan->diagonals, resident_blocks * (1 + plan->more_waves), x,
                                epilogue, stream);
    }
}
