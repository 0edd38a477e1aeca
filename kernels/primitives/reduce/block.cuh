/* Reductions within a warp and a block. Every thread of the group calls; its first has the result.
 */
#pragma once

#include <algorithm>
#include <limits>

#include "kernels/core/launch.cuh"

/* The operators of a reduction. Min and Max keep a NaN. */

/* The integer type that CUDA's atomics take for a type's bits. */
template <class T>
using SignedBits = std::conditional_t<sizeof(T) == 4, int, long long>;

template <class To, class From>
__host__ __device__ inline To same_bits(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(static_cast<void *>(&to), &from, sizeof to);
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

/* A value with its place, for argmin and argmax. */
template <class T, class Index = int64_t>
struct alignas(2 * std::max(sizeof(T), sizeof(Index))) Indexed {
    T value;
    Index index;
};

template <class T>
constexpr bool IS_INDEXED = false;
template <class T, class Index>
constexpr bool IS_INDEXED<Indexed<T, Index>> = true;

template <bool Largest>
struct Extreme {
    template <class T>
    __host__ __device__ static T identity()
    {
        using Limits = std::numeric_limits<T>;
        if constexpr (IS_INDEXED<T>)
            return {identity<decltype(T::value)>(), std::numeric_limits<decltype(T::index)>::max()};
        else if constexpr (Limits::has_infinity)
            return Largest ? -Limits::infinity() : Limits::infinity();
        else
            return Largest ? Limits::lowest() : Limits::max();
    }

    template <class A, class B>
    __device__ std::common_type_t<A, B> operator()(A a, B b) const
    {
        return (Largest ? b > a : b < a) || b != b ? b : a;
    }

#if __CUDA_ARCH__ >= 800
    __device__ float operator()(float a, float b) const
    {
        if constexpr (Largest)
            asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
        else
            asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
        return a;
    }
#endif

    /* Of two equal values or two NaN, neither beats the other. */
    template <class T>
    __device__ static bool beats(T a, T b)
    {
        return !(Largest ? a <= b : a >= b) && b == b;
    }

    template <class T, class Index>
    __device__ Indexed<T, Index> operator()(Indexed<T, Index> a, Indexed<T, Index> b) const
    {
        const bool takes_b = b.index < a.index ? !beats(a.value, b.value) : beats(b.value, a.value);
        return {takes_b ? b.value : a.value, takes_b ? b.index : a.index};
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

/* Op()(earlier, later), where the order is known and so no indices need comparing. */
template <class Op, class T>
__device__ inline T in_order(T earlier, T later)
{
    if constexpr (IS_INDEXED<T>) {
        const bool wins = Op::beats(later.value, earlier.value);
        return {wins ? later.value : earlier.value, wins ? later.index : earlier.index};
    } else {
        return Op()(earlier, later);
    }
}

template <class Op, class T, int Size>
__device__ inline T reduce_pairwise(T (&batch)[Size])
{
#pragma unroll
    for (int step = 1; step < Size; step *= 2)
#pragma unroll
        for (int i = 0; i < Size; i += 2 * step)
            batch[i] = in_order<Op>(batch[i], batch[i + step]);
    return batch[0];
}

/* A type of several numbers overloads these two. */
template <class T>
__device__ inline T shuffle_xor(T value, int distance)
{
    return __shfl_xor_sync(ALL_LANES, value, distance);
}

template <class T>
__device__ inline T shuffle_down(unsigned lanes, T value, int distance)
{
    return __shfl_down_sync(lanes, value, distance);
}

template <class T>
__device__ inline Indexed<T> shuffle_xor(Indexed<T> term, int distance)
{
    return {shuffle_xor(term.value, distance), shuffle_xor(term.index, distance)};
}

template <class T>
__device__ inline Indexed<T> shuffle_down(unsigned lanes, Indexed<T> term, int distance)
{
    return {shuffle_down(lanes, term.value, distance), shuffle_down(lanes, term.index, distance)};
}

/* Over each group of `Width` lanes of a whole warp. Here every lane has the result. */
template <class Op, int Width = WARP, class T>
__device__ inline T warp_reduce(T value)
{
#pragma unroll
    for (int distance = Width / 2; distance > 0; distance /= 2)
        value = Op()(value, shuffle_xor(value, distance));
    return value;
}

template <class T>
__device__ inline T shuffle_from(T value, int lane)
{
    if constexpr (IS_INDEXED<T>)
        return {shuffle_from(value.value, lane), shuffle_from(value.index, lane)};
    else
        return __shfl_sync(ALL_LANES, value, lane);
}

template <class T>
__device__ inline T shuffle_up(T value, int distance)
{
    if constexpr (IS_INDEXED<T>)
        return {shuffle_up(value.value, distance), shuffle_up(value.index, distance)};
    else
        return __shfl_up_sync(ALL_LANES, value, distance);
}

/* Each lane gets the result from the nearest lane in `starts` up to itself, over every `stride`-th
 * lane. `starts` must hold the first of those lanes. */
template <class Op, class T>
__device__ inline T warp_segmented_scan(T value, unsigned starts, int stride = 1)
{
    const int reach = __clz(starts << (WARP - 1 - threadIdx.x % WARP));
#pragma unroll
    for (int step = 1; step < WARP; step *= 2)
        if (const T earlier = shuffle_up(value, step * stride); step * stride <= reach)
            value = in_order<Op>(earlier, value);
    return value;
}

/* The number of lanes before the first one for which it does not hold. */
__device__ inline int leading_lanes(bool holds)
{
    return __clz(__brev(~__ballot_sync(ALL_LANES, holds)));
}

/* One instruction, where the GPU has it. */
__device__ inline unsigned warp_max(unsigned value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    return warp_reduce<Max>(value);
#endif
}

/* Over the first `lanes` lanes, which may be all that the warp has. */
template <class Op, class T>
__device__ inline T ragged_warp_reduce(T value, int lanes)
{
    if (lanes >= WARP)
        return warp_reduce<Op>(value);
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        const T other = shuffle_down((1U << lanes) - 1, value, distance);
        if (int(threadIdx.x % WARP) + distance < lanes)
            value = Op()(value, other);
    }
    return value;
}

/* By shuffles, for a block of whole warps, or of any size if `Ragged`. Two calls need a barrier
 * between them. */
template <class Op, bool Ragged = false, class T>
__device__ inline T block_reduce(T value)
{
    __shared__ T of_warp[MAX_THREADS / WARP];
    const int warp = threadIdx.x / WARP, warps = (blockDim.x + WARP - 1) / WARP;
    value = ragged_warp_reduce<Op>(value, Ragged ? blockDim.x - warp * WARP : WARP);
    if (warps == 1)
        return value;
    if (threadIdx.x % WARP == 0)
        of_warp[warp] = value;
    __syncthreads();
    if (warp > 0)
        return value;
    return warp_reduce<Op>(int(threadIdx.x) < warps ? of_warp[threadIdx.x]
                                                    : Op::template identity<T>());
}

/* By a tree in shared memory, for a block of any size, launched with_tree_bytes. */
template <class Op, class T>
__device__ inline T tree_reduce(T value)
{
    extern __shared__ int4 tree_storage[];
    T *tree = reinterpret_cast<T *>(tree_storage);
    tree[threadIdx.x] = value;
    for (unsigned live = blockDim.x; live > 1; live = (live + 1) / 2) {
        __syncthreads();
        if (threadIdx.x < live / 2)
            tree[threadIdx.x] = value = Op()(value, tree[threadIdx.x + (live + 1) / 2]);
    }
    return value;
}

template <class T>
Grid with_tree_bytes(Grid grid)
{
    grid.shared_bytes = grid.threads.x * sizeof(T);
    return grid;
}

/* By a block's first warp, after its atomics. It leaves the count at 0 for the next launch. */
__device__ inline bool is_last_to_finish(unsigned *arrivals)
{
    unsigned earlier = 0;
    __syncwarp();
    if (threadIdx.x == 0)
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(earlier)
                     : "l"(arrivals), "r"(gridDim.x - 1)
                     : "memory");
    __syncwarp();
    return __shfl_sync(ALL_LANES, earlier, 0) == gridDim.x - 1;
}
