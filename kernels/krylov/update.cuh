/* update_typed.h for templates. */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/krylov/kernels.h"
#include "kernels/primitives/reduce/sums.cuh"

using Dots = Sums<CG_DOTS>;

template <class T>
using Element = std::conditional_t<std::is_same_v<T, float>, cg_element_f32, cg_element_f64>;

template <class T>
__host__ __device__ inline Element<T> load_element(unsigned updates, const cg_vectors &vectors,
                                                   int64_t i)
{
    if constexpr (std::is_same_v<T, float>)
        return cg_load_element_f32(updates, vectors.preconditioner, &vectors, i);
    else
        return cg_load_element_f64(updates, vectors.preconditioner, &vectors, i);
}

template <class T>
__host__ __device__ inline void update_element(unsigned updates, const cg_vectors &vectors,
                                               const cg_scalars &scalars, int64_t i, Element<T> old,
                                               Dots &dots)
{
    double *gamma = dots.at + DOT_GAMMA, *rr = dots.at + DOT_RR, *delta = dots.at + DOT_DELTA;
    if constexpr (std::is_same_v<T, float>)
        cg_update_f32(updates, vectors.preconditioner, &vectors, &scalars, i, old, gamma, rr,
                      delta);
    else
        cg_update_f64(updates, vectors.preconditioner, &vectors, &scalars, i, old, gamma, rr,
                      delta);
}

template <class T>
__device__ inline T next_direction(const cg_scalars &scalars, T u, T p)
{
    if constexpr (std::is_same_v<T, float>)
        return cg_direction_f32(&scalars, u, p);
    else
        return cg_direction_f64(&scalars, u, p);
}
