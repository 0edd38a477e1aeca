/* What each op reduces, and the choice of template for a reduction. */
#pragma once

#include <rankbench/reduce.h>

#include "kernels/core/floats.cuh"
#include "kernels/primitives/reduce/block.cuh"
#include "kernels/primitives/reduce/shape.h"

template <class T, rb_op Kind>
struct Terms {
    using Data = T;
    using Term = std::conditional_t<std::is_integral_v<T>, int64_t, Widened<T>>;
    using Op = std::conditional_t<(Kind <= RB_OP_DOT), Sum,
                                  Extreme<Kind != RB_OP_MIN && Kind != RB_OP_ARGMIN>>;
    static constexpr bool HAS_Y = Kind == RB_OP_DOT;
    static constexpr bool HAS_INDEX = Kind >= RB_OP_ARGMIN;
    static constexpr bool IS_PLAIN = Kind != RB_OP_SUMSQ && Kind != RB_OP_MAXABS && !HAS_Y;
    static constexpr bool ROUNDS = Kind <= RB_OP_DOT && !std::is_integral_v<T>;

    const T *x, *y;

    /* An element that changes no result. Its term is the result of no elements. */
    __host__ __device__ static T neutral()
    {
        using Limited = std::conditional_t<std::is_integral_v<T>, T, Term>;
        return T(IS_PLAIN ? Op::template identity<Limited>() : 0);
    }

    __host__ __device__ static Term of(T x_element, T y_element = {})
    {
        const Term x = Term(x_element);
        if constexpr (Kind == RB_OP_MAXABS)
            return x < 0 ? -x : x;
        else
            return IS_PLAIN ? x : x * (HAS_Y ? Term(y_element) : x);
    }

    __host__ __device__ Term operator()(int64_t i) const
    {
        return of(x[i], HAS_Y ? y[i] : T());
    }
};

/* A term as it is reduced: with its index, if the op has one. */
template <class Terms, class Index>
__host__ __device__ inline auto placed(typename Terms::Term term, [[maybe_unused]] Index index)
{
    if constexpr (Terms::HAS_INDEX)
        return Indexed<typename Terms::Term, Index>{term, index};
    else
        return term;
}

template <class Terms, class Index = int64_t>
using Placed = decltype(placed<Terms>({}, Index()));

/* Stands for a pointer to one value with its index, where the two lie apart. */
template <class T>
struct ValueAndIndex {
    T *value;
    int64_t *index;

    __device__ const ValueAndIndex &operator[](unsigned) const
    {
        return *this;
    }

    __device__ void operator=(Indexed<T> result) const
    {
        *value = result.value;
        *index = result.index;
    }
};

template <class T, rb_op Last, rb_op Kind = RB_OP_SUM, class Use>
auto with_terms_of(const rb_reduction &reduction, Use use)
{
    using Chosen = Terms<T, Kind>;
    if constexpr (Kind < Last)
        if (reduction.op != Kind)
            return with_terms_of<T, Last, rb_op(Kind + 1)>(reduction, use);
    const Chosen terms = {static_cast<const T *>(reduction.x), static_cast<const T *>(reduction.y)};
    if constexpr (Kind <= RB_OP_DOT && std::is_same_v<T, float>)
        if (reduction.result_type == RB_F64)
            return use(terms, static_cast<double *>(reduction.result));
    return use(terms, static_cast<typename Chosen::Term *>(reduction.result));
}

/* Returns use(terms, result), called with the reduction's types. Its op is at most `Last`. */
template <rb_op Last = RB_OP_MAXABS, class Use>
auto with_terms(const rb_reduction &reduction, Use use)
{
    return with_element<int32_t>(reduction.type, [&](auto element) {
        return with_terms_of<decltype(element), Last>(reduction, use);
    });
}

/*
 * Feeds a grid with terms at the speed of memory: 16 bytes a load, several loads in flight. An
 * array that does not start on 16 bytes is loaded by elements. A thread then still gets the same
 * terms, so alignment changes no result.
 */

/* Sixteen bytes of any elements. As a Pack<__half>, they would take a register each. */
using PackBits = Pack<uint32_t>;

template <class T>
using Loaded = std::conditional_t<sizeof(T) == 2, PackBits, Pack<T>>;

/* Past the end a pack is filled with data that changes no result, so that no use of it needs a
 * test: a test would keep the next load from starting. A `Short` array may fit in L2, so it should
 * stay there for the next call. */
template <class Terms, bool Aligned, bool Short, class Index, class T = typename Terms::Data>
__device__ inline Loaded<T> load_or_fill(const T *data, Index pack, Index packs)
{
    Pack<T> elements;
    for (T &element : elements.at)
        element = Terms::neutral();
    auto loaded = same_bits<Loaded<T>>(elements);
    if (pack < packs) {
        if constexpr (Aligned && Short) {
            loaded = same_bits<Loaded<T>>(__ldcg(reinterpret_cast<const int4 *>(data) + pack));
        } else if constexpr (Aligned) {
            loaded = load_once(reinterpret_cast<const Loaded<T> *>(data) + pack);
        } else {
            for (int i = 0; i < Pack<T>::SIZE; i++)
                elements.at[i] = data[pack * Pack<T>::SIZE + i];
            loaded = same_bits<Loaded<T>>(elements);
        }
    }
    return loaded;
}

template <bool Aligned, bool Short, class Terms, class Data, class Index>
__device__ inline void load_packs(Terms terms, Data (&xs)[LOADS_IN_FLIGHT],
                                  Data (&ys)[LOADS_IN_FLIGHT], Index first, Index packs)
{
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
        xs[i] = load_or_fill<Terms, Aligned, Short>(terms.x, first + i * blockDim.x, packs);
        if constexpr (Terms::HAS_Y)
            ys[i] = load_or_fill<Terms, Aligned, Short>(terms.y, first + i * blockDim.x, packs);
    }
}

/* Calls take(batch) with arrays of this thread's terms, where `blocks` blocks share them. With
 * `OneTrip` the grid covers them all, which leaves less code to fetch from a cold cache. For an op
 * with an index, `take` also gets a function from a term's place in the batch to its index. */
template <bool OneTrip = false, class Terms, class Take>
__device__ inline void for_each_batch(Terms terms, int64_t count, unsigned blocks, Take take)
{
    using Index = std::conditional_t<OneTrip, unsigned, uint64_t>;
    using Data = Pack<typename Terms::Data>;
    const bool aligned =
        (uintptr_t(terms.x) | (Terms::HAS_Y ? uintptr_t(terms.y) : 0)) % PACK_BYTES == 0;
    const Index packs = Index(count) / Data::SIZE, tile = blockDim.x * LOADS_IN_FLIGHT;
#pragma unroll 1
    for (Index first = blockIdx.x * tile + threadIdx.x; OneTrip || first < packs;
         first += blocks * tile) {
        Loaded<typename Terms::Data> xs[LOADS_IN_FLIGHT], ys[LOADS_IN_FLIGHT] = {};
        if (__builtin_expect(aligned, true))
            load_packs<true, OneTrip>(terms, xs, ys, first, packs);
        else
            load_packs<false, OneTrip>(terms, xs, ys, first, packs);
        constexpr int LOADED = LOADS_IN_FLIGHT * Data::SIZE,
                      BATCH = std::min<int>(LOADED, BATCH_TERMS);
#pragma unroll
        for (int done = 0; done < LOADED; done += BATCH) {
            typename Terms::Term batch[BATCH];
#pragma unroll
            for (int i = done; i < done + BATCH; i++)
                batch[i - done] = Terms::of(same_bits<Data>(xs[i / Data::SIZE]).at[i % Data::SIZE],
                                            same_bits<Data>(ys[i / Data::SIZE]).at[i % Data::SIZE]);
            if constexpr (Terms::HAS_INDEX)
                take(batch, [&](unsigned i) {
                    const uint64_t pack = first + (done + i) / Data::SIZE * blockDim.x;
                    return int64_t(pack * Data::SIZE + i % Data::SIZE);
                });
            else
                take(batch);
        }
        if (OneTrip)
            break;
    }
}

/* This thread's term from beyond the last whole pack, or the identity. Call it first, so that its
 * load is in flight with the others. */
template <class Terms>
__device__ inline auto leftover_term(Terms terms, int64_t count)
{
    const unsigned leftovers = uint64_t(count) % Pack<typename Terms::Data>::SIZE;
    const int64_t index = count - 1 - threadIdx.x;
    return blockIdx.x == 0 && threadIdx.x < leftovers
               ? placed<Terms>(terms(index), index)
               : Terms::Op::template identity<Placed<Terms>>();
}
