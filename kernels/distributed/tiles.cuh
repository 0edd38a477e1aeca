/*
 * Orders a matrix's rows so that consecutive ones form compact tiles, whatever order they came in.
 * Rows that a hash picks are seeds, and a breadth-first search from all seeds at once gives each
 * row to the nearest: the cells of a Voronoi diagram on the matrix's graph. A tile is then a few
 * cells.
 */
#pragma once

#include "kernels/core/random.h"
#include "kernels/primitives/spmv/cells.cuh"

/* Takes both sets of arrays, and returns the one whose values are the rows. A row that no search
 * reaches keeps its place among the seeds. */
inline key_value_arrays order_by_cells(builder *builder, CsrPattern matrix, int rows_of_cell,
                                       key_value_arrays pairs, key_value_arrays spare)
{
    unsigned *claims = reinterpret_cast<unsigned *>(spare.values);
    for_each(builder, matrix.rows, [=] __device__(int64_t row) {
        claims[row] = random_bits(0, row) % rows_of_cell ? UNCLAIMED : unsigned(row);
    });
    spread_claims(builder, matrix, claims, reinterpret_cast<unsigned *>(spare.keys));
    for_each(builder, matrix.rows, [=] __device__(int64_t row) {
        const unsigned claim = claims[row] == UNCLAIMED ? unsigned(row) : claims[row];
        pairs.keys[row] = (claim & SEED_MASK) << DISTANCE_BITS | claim >> SEED_BITS;
        pairs.values[row] = int(row);
    });
    return sort_pairs(builder, pairs, spare, matrix.rows, 0, SEED_BITS + DISTANCE_BITS);
}
