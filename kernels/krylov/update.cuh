/* update_typed.h for templates. */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/krylov/kernels.h"
#include "kernels/primitives/reduce/block.cuh"

/* Several sums as one term, so that a strategy reduces them together. */
template <int Count>
struct Sums {
    double at[Count];

    Sums() = default;

    __host__ __device__ Sums(double all)
    {
        for (double &sum : at)
            sum = all;
    }

    template <class Element>
    __host__ __device__ static Sums of(Element element)
    {
        Sums sums;
        for (int i = 0; i < Count; i++)
            sums.at[i] = element(i);
        return sums;
    }
};

template <int Count>
__host__ __device__ inline Sums<Count> operator+(Sums<Count> a, Sums<Count> b)
{
    return Sums<Count>::of([&](int i) { return a.at[i] + b.at[i]; });
}

template <int Count>
__device__ inline Sums<Count> shuffle_xor(Sums<Count> sums, int distance)
{
    return Sums<Count>::of([&](int i) { return shuffle_xor(sums.at[i], distance); });
}

template <int Count>
__device__ inline Sums<Count> shuffle_down(unsigned lanes, Sums<Count> sums, int distance)
{
    return Sums<Count>::of([&](int i) { return shuffle_down(lanes, sums.at[i], distance); });
}

template <int Count>
__device__ inline Sums<Count> load_volatile(const volatile Sums<Count> *sums)
{
    return Sums<Count>::of([&](int i) { return sums->at[i]; });
}

/* Sum, where a number that is not in use costs no atomic. */
struct SumEach : Sum {
    template <int Count>
    __device__ static void atomic(Sums<Count> *target, Sums<Count> sums)
    {
        for (int i = 0; i < Count; i++)
            if (sums.at[i] != 0)
                Sum::atomic(target->at + i, sums.at[i]);
    }
};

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
