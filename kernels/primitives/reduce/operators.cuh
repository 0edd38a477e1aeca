/* The operators of a reduction. Min and Max keep a NaN. */
#pragma once

#include <limits>

#include "kernels/core/launch.cuh"

/* The integer type that CUDA's atomics take for a type's bits. */
template <class T>
using SignedBits = std::conditional_t<sizeof(T) == 4, int, long long>;

template <class To, class From>
__host__ __device__ inline To same_bits(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

struct Sum {
    template <class T>
    __host__ __device__ static T identity()
    {
        return 0;
    }

    template <class T>
    __device__ T operator()(T a, T b) const
    {
        return a + b;
    }

    template <class T>
    __device__ static void atomic(T *target, T value)
    {
        if constexpr (std::is_integral_v<T>)
            atomicAdd(reinterpret_cast<unsigned long long *>(target), value);
        else
            atomicAdd(target, value);
    }
};

template <bool Largest>
struct Extreme {
    template <class T>
    __host__ __device__ static T identity()
    {
        using Limits = std::numeric_limits<T>;
        if constexpr (Limits::has_infinity)
            return Largest ? -Limits::infinity() : Limits::infinity();
        else
            return Largest ? Limits::lowest() : Limits::max();
    }

    template <class A, class B>
    __device__ std::common_type_t<A, B> operator()(A a, B b) const
    {
        return (Largest ? b > a : b < a) || b != b ? b : a;
    }

    /* Positive floats order like signed integers, and negative ones like unsigned in reverse. */
    template <class T>
    __device__ static void atomic(T *target, T value)
    {
        using Signed = SignedBits<T>;
        using Unsigned = std::make_unsigned_t<Signed>;
        const Signed winning_nan = Largest ? std::numeric_limits<Signed>::max() : -1;
        const Signed bits = value != value ? winning_nan : same_bits<Signed>(value);
        auto *as_signed = reinterpret_cast<Signed *>(target);
        auto *as_unsigned = reinterpret_cast<Unsigned *>(target);
        if (std::is_integral_v<T> || bits >= 0)
            Largest ? atomicMax(as_signed, bits) : atomicMin(as_signed, bits);
        else
            Largest ? atomicMin(as_unsigned, Unsigned(bits))
                    : atomicMax(as_unsigned, Unsigned(bits));
    }
};

using Min = Extreme<false>;
using Max = Extreme<true>;
