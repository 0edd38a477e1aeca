/* Several sums as one term, so that a strategy reduces them together. */
#pragma once

#include "kernels/primitives/reduce/block.cuh"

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
