/*
 * The variants that take a trip to memory for each sweep.
 *
 *   textbook     a sweep kernel; a second that copies and sums the changes; the host adds up
 *   strategies   one kernel with the sum fused in
 */
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/reduction/cub.cuh"
#include "kernels/lib/stencil/neighbours.cuh"
#include "kernels/workloads/jacobi2d/kernels.h"

constexpr int TEXTBOOK_SIDE = 32;

void jacobi2d_fill_source_gpu(mesh mesh, const double *sines)
{
    for_each(gpu_current(), mesh_elements(&mesh),
             [=] __device__(int64_t i) { jacobi2d_fill_source_one(&mesh, sines, i); });
}

template <class T>
struct FivePoint {
    Fields<T> fields;
    const T *source;
    int64_t width, pitch;

    explicit FivePoint(const stencil_launch &launch)
        : fields(launch), source(static_cast<const T *>(launch.mesh.source)),
          width(launch.mesh.columns.count), pitch(launch.mesh.pitch)
    {
    }

    __host__ __device__ int64_t offset_of(int64_t point) const
    {
        return point + point / width * (pitch - width);
    }

    __device__ T relaxed(int64_t at) const
    {
        const T *in = fields.in + at;
        return ((__ldg(in - pitch) + __ldg(in - 1)) + (__ldg(in + pitch) + __ldg(in + 1)) +
                __ldg(source + at)) *
               T(0.25);
    }
};

template <class T>
struct FivePointUpdate : FivePoint<T> {
    using Term = T;

    __device__ T operator()(int64_t point) const
    {
        const int64_t at = this->offset_of(point);
        const T next = this->relaxed(at), change = next - __ldg(this->fields.in + at);
        this->fields.out[at] = next;
        return change * change;
    }
};

template <class T>
struct FivePointChange : FivePoint<T> {
    __host__ __device__ T operator()(int64_t point) const
    {
        return this->fields.squared_change(this->offset_of(point));
    }
};

void jacobi2d_strategy(const stencil_launch *launch)
{
    with_real(launch->mesh.dtype, [&](auto real) {
        using T = decltype(real);
        const FivePoint<T> stencil(*launch);
        strategy_sweep<Sum>(*launch->strategy, FivePointUpdate<T>{stencil},
                            FivePointChange<T>{stencil}, mesh_points(&launch->mesh),
                            launch->temporal_block.norms);
    });
}

template <class T>
__global__ static void sweep_points_2d(FivePoint<T> stencil, int64_t rows)
{
    const int64_t column = thread_index(), row = int64_t(blockIdx.y) * blockDim.y + threadIdx.y;
    if (row < rows && column < stencil.width)
        stencil.fields.out[row * stencil.pitch + column] =
            stencil.relaxed(row * stencil.pitch + column);
}

/* Over whole rows: their padding is zero in both fields, unless it holds a halo. */
template <class T, bool HasHaloColumns>
__global__ static void copy_and_sum(FivePoint<T> stencil, int64_t count, T *of_block)
{
    const Fields<T> &fields = stencil.fields;
    const int64_t i = thread_index();
    T squares = 0;
    if (i < count && (!HasHaloColumns || i % stencil.pitch < stencil.width)) {
        squares = fields.squared_change(i);
        const_cast<T *>(fields.in)[i] = fields.out[i];
    }
    squares = tree_reduce<Sum>(squares);
    if (threadIdx.x == 0)
        of_block[blockIdx.x] = squares;
}

void jacobi2d_textbook(const stencil_launch *args)
{
    const mesh &mesh = args->mesh;
    with_real(mesh.dtype, [&](auto real) {
        using T = decltype(real);
        const FivePoint<T> stencil(*args);
        const dim3 blocks(divide_up(mesh.columns.count, TEXTBOOK_SIDE),
                          divide_up(mesh.rows.count, TEXTBOOK_SIDE));
        launch(gpu_current(), sweep_points_2d<T>, {blocks, {TEXTBOOK_SIDE, TEXTBOOK_SIDE}}, stencil,
               mesh.rows.count);
        if (!args->temporal_block.norms)
            return;
        const int64_t count = mesh.rows.count * mesh.pitch;
        launch(gpu_current(), mesh.halo_columns ? copy_and_sum<T, true> : copy_and_sum<T, false>,
               with_tree_bytes<T>(grid_over(count, TEXTBOOK_THREADS)), stencil, count,
               static_cast<T *>(args->block_norms->on_gpu));
        *static_cast<double *>(args->temporal_block.norms) =
            block_norms_finish(args->block_norms, COMM_SUM);
    });
}
