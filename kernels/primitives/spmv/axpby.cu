/* rb_spmv: the epilogue y = alpha sum + beta y, fused into each format's kernel. */
#include "kernels/primitives/spmv/multiply.cuh"

template <class T>
struct Axpby {
    T alpha, beta, *y;

    __device__ bool begin() const
    {
        return true;
    }
    __device__ void row(int row, T sum) const
    {
        if (alpha == 0) /* as in BLAS, a NaN or infinity in A or x must not reach y */
            sum = 0;
        y[row] = beta == 0 ? alpha * sum : alpha * sum + beta * y[row];
    }
    __device__ void end() const
    {
    }
};

template <class T>
__device__ inline const void *vector_read_by(const Axpby<T> &epilogue)
{
    return epilogue.beta == 0 ? nullptr : epilogue.y;
}

cudaError_t axpby_configure(rb_spmv_plan *plan)
{
    return with_real(plan->csr.type, [&](auto real) {
        using T = decltype(real);
        return spmv_configure<T, Axpby<T>>(plan, &plan->resident_blocks);
    });
}

cudaError_t axpby_launch(const rb_spmv_plan *plan, double alpha, const void *x, double beta,
                         void *y, cudaStream_t stream)
{
    return with_real(plan->csr.type, [&](auto real) {
        using T = decltype(real);
        return spmv_launch(plan, plan->resident_blocks, static_cast<const T *>(x),
                           Axpby<T>{T(alpha), T(beta), static_cast<T *>(y)}, stream);
    });
}
