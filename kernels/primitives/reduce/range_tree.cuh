/*
 * A tile of elements in shared memory, with a tree over it, so that one thread reduces any range of
 * the tile in a few dozen steps. A node of the lowest level stands for a pack of elements, and each
 * other node for four nodes of the level below.
 *
 * Building the tree is the same work whatever the segments are, and all threads share it evenly.
 */
#pragma once

#include "kernels/primitives/reduce/terms.cuh"

#ifndef UNROLL
#define UNROLL 0
#endif

using PackBits = Pack<uint32_t>;

template <class Terms>
struct RangeTree {
    using T = typename Terms::Data;
    using Op = typename Terms::Op;
    using Node = Placed<Terms, int>; /* an index counts from the block's first tile */

    static constexpr int PACK = Pack<T>::SIZE, PACKS = SEGMENT_TILE_BYTES / PACK_BYTES;
    static constexpr int ELEMENTS = PACKS * PACK, PACKS_OF_WARP = WARP * LOADS_IN_FLIGHT;
    static constexpr int FAN = 4, TOP = PACKS / (FAN * FAN * FAN);

    struct alignas(PACK_BYTES) Siblings {
        Node at[FAN];
    };

    PackBits packs[PACKS];
    Siblings
        siblings[(PACKS * FAN - TOP) / (FAN - 1) / FAN]; /* level after level, from the lowest */

    __device__ static Node identity(int index = 0)
    {
        return placed<Terms>(Terms::of(Terms::neutral()), index);
    }

    /* A warp has consecutive packs, so that it builds its part of the tree alone. */
    __device__ static int pack_of_thread(int i)
    {
        return threadIdx.x / WARP * PACKS_OF_WARP + i * WARP + threadIdx.x % WARP;
    }

    /* `origin` is the index of the tile's first element. */
    __device__ void store(const PackBits (&loaded)[LOADS_IN_FLIGHT], int origin)
    {
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
            Node terms[PACK];
#pragma unroll
            for (int j = 0; j < PACK; j++)
                terms[j] = placed<Terms>(Terms::of(same_bits<Pack<T>>(loaded[i]).at[j]), j);
            Node node = reduce_pairwise<Op>(terms);
            if constexpr (Terms::HAS_INDEX)
                node.index += origin + pack_of_thread(i) * PACK;
            packs[pack_of_thread(i)] = loaded[i];
            reinterpret_cast<Node *>(siblings)[pack_of_thread(i)] = node;
        }
    }

    /* After `store`. The block needs a barrier before `reduce`. */
    __device__ void build()
    {
        Siblings *level = siblings;
#pragma unroll
        for (int parents = PACKS / FAN; parents >= TOP; level += parents, parents /= FAN) {
            const int of_warp = parents / (SEGMENT_THREADS / WARP), lane = threadIdx.x % WARP;
            __syncwarp();
            if (const int parent = threadIdx.x / WARP * of_warp + lane; lane < of_warp) {
                Siblings children = level[parent];
                reinterpret_cast<Node *>(level + parents)[parent] =
                    reduce_pairwise<Op>(children.at);
            }
        }
    }

    /* The part of a range that is not reduced yet, and the results on its two sides. */
    struct Range {
        unsigned from, to;
        Node left = identity(), right = identity();

        /* Takes both ends up to whole groups of `Size`, and then counts in groups. */
        template <int Size, bool Unroll, class At>
        __device__ void trim(At at)
        {
            const unsigned inner_from = to - from < Size ? to : (from + Size - 1) / Size * Size;
            const unsigned inner_to = max(inner_from, to / Size * Size);
            if constexpr (Unroll) {
#pragma unroll
                for (int i = 0; i < Size - 1; i++)
                    if (from + i < inner_from)
                        left = in_order<Op>(left, at(from + i));
#pragma unroll
                for (int i = Size - 2; i >= 0; i--)
                    if (inner_to + i < to)
                        right = in_order<Op>(at(inner_to + i), right);
            } else {
#pragma unroll 1
                for (; from < inner_from; from++)
                    left = in_order<Op>(left, at(from));
#pragma unroll 1
                for (; to > inner_to; to--)
                    right = in_order<Op>(at(to - 1), right);
            }
            from = inner_from / Size;
            to = inner_to / Size;
        }
    };

    /* Of the tile's elements from `from` up to `to`. */
    __device__ Node reduce(int from, int to, int origin) const
    {
        Range range = {unsigned(from), unsigned(to)};
        range.template trim<PACK, (UNROLL & 1)>([&](int i) {
            return placed<Terms>(Terms::of(reinterpret_cast<const T *>(packs)[i]), origin + i);
        });
        const Node *level = reinterpret_cast<const Node *>(siblings);
#pragma unroll 1
        for (int nodes = PACKS; nodes > TOP && range.from < range.to; level += nodes, nodes /= FAN)
            range.template trim<FAN, (UNROLL & 2) != 0>([&](int i) { return level[i]; });
#pragma unroll 4
        for (unsigned i = range.from; i < range.to; i++)
            range.left = in_order<Op>(range.left, level[i]);
        return in_order<Op>(range.left, range.right);
    }
};
