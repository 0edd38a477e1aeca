/* The cells of a Voronoi diagram on a square matrix's graph: a breadth-first search from all seeds
 * at once gives each row to the nearest. */
#pragma once

#include "kernels/primitives/spmv/csr.cuh"

/* A row's claim is its distance from a seed, and then that seed. The least claim wins. */
constexpr int SEED_BITS = 24, DISTANCE_BITS = 7;
constexpr unsigned SEED_MASK = (1U << SEED_BITS) - 1, UNCLAIMED = UINT32_MAX;

/* The search, from the seeds' claims. `deepest` is a word of scratch memory. */
inline void spread_claims(builder *builder, CsrPattern matrix, unsigned *claims, unsigned *deepest)
{
    constexpr unsigned LEVELS_BETWEEN_READS = 8;
    builder_clear(builder, deepest, sizeof *deepest);
    for (unsigned level = 0; level + 1 < 1 << DISTANCE_BITS; level++) {
        for_each(builder, matrix.rows, [=] __device__(int64_t row) {
            const unsigned claim = *static_cast<volatile unsigned *>(claims + row);
            if (claim >> SEED_BITS != level)
                return;
            *deepest = level;
            const int2 entries = matrix.extent(row);
#pragma unroll 4
            for (int i = entries.x; i < entries.y; i++)
                atomicMin(claims + __ldg(matrix.column + i), claim + (1 << SEED_BITS));
        });
        if ((level + 1) % LEVELS_BETWEEN_READS == 0 && read_value(builder, deepest) < level)
            break;
    }
}
