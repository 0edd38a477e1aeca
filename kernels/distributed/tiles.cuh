/*
 * Orders a matrix's rows so that consecutive ones form compact tiles, whatever order they came in.
 * Rows that a hash picks are seeds, and a breadth-first search from all seeds at once gives each
 * row to the nearest: the cells of a Voronoi diagram on the matrix's graph. A tile is then a few
 * cells.
 */
#pragma once

#include "kernels/core/random.h"
#include "kernels/primitives/spmv/csr.cuh"

/* A row's claim is its distance from a seed, and then that seed. The least claim wins. */
constexpr int SEED_BITS = 24, DISTANCE_BITS = 7;
constexpr unsigned UNCLAIMED = UINT32_MAX;

/* Takes both sets of arrays, and returns the one whose values are the rows. A row that no search
 * reaches keeps its place among the seeds. */
inline key_value_arrays order_by_cells(builder *builder, CsrPattern matrix, int rows_of_cell,
                                       key_value_arrays pairs, key_value_arrays spare)
{
    constexpr unsigned SEED_MASK = (1U << SEED_BITS) - 1, LEVELS_BETWEEN_READS = 8;
    unsigned *claims = reinterpret_cast<unsigned *>(spare.values);
    unsigned *deepest = reinterpret_cast<unsigned *>(spare.keys);
    for_each(builder, matrix.rows, [=] __device__(int64_t row) {
        claims[row] = random_bits(0, row) % rows_of_cell ? UNCLAIMED : unsigned(row);
    });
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
    for_each(builder, matrix.rows, [=] __device__(int64_t row) {
        const unsigned claim = claims[row] == UNCLAIMED ? unsigned(row) : claims[row];
        pairs.keys[row] = (claim & SEED_MASK) << DISTANCE_BITS | claim >> SEED_BITS;
        pairs.values[row] = int(row);
    });
    return sort_pairs(builder, pairs, spare, matrix.rows, 0, SEED_BITS + DISTANCE_BITS);
}
