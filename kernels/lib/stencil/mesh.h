/* A rank's slab of rows of a stencil's mesh. In one dimension, a row is one point. */
#pragma once

#include "kernels/core/random.h"
#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/solver/temporal_block.h"

BEGIN_C

enum {
    HALO_ROWS = MAX_DEPTH,
    /* Variants without a strategy sum no more squared changes than this before they use doubles. */
    MAX_SQUARES_IN_DATA_TYPE = 1024,
    /* With fewer points, waking OpenMP's threads costs more than they save. */
    CPU_PARALLEL_POINTS = 16384,
};

/*
 * Arrays point at the slab's first row, with HALO_ROWS more rows on each side. Rows are `pitch`
 * apart, and what lies outside the whole mesh, the padding of a row included, is zero.
 */
struct mesh {
    enum dtype dtype;
    struct span rows;
    int64_t total_rows, width, pitch;
    void *field[2];
    void *source; /* the right-hand side, or NULL */

    bool has_ends; /* the first and last row keep these values */
    double left, right;
    uint64_t seed;
};

enum start { START_ZERO, START_RANDOM, START_POISON };

HOST_DEVICE bool mesh_is_end(const struct mesh *mesh, int64_t global_row)
{
    return mesh->has_ends && (global_row == 0 || global_row == mesh->total_rows - 1);
}

HOST_DEVICE double mesh_start(const struct mesh *mesh, enum start start, int64_t global_row,
                              int64_t column)
{
    if (global_row < 0 || global_row >= mesh->total_rows || column >= mesh->width)
        return 0;
    if (start == START_POISON)
        return NAN;
    if (mesh_is_end(mesh, global_row))
        return dtype_round(mesh->dtype, global_row == 0 ? mesh->left : mesh->right);
    if (start == START_ZERO)
        return 0;
    return random_unit(mesh->dtype, random_bits(mesh->seed, global_row * mesh->width + column));
}

HOST_DEVICE int64_t mesh_elements(const struct mesh *mesh)
{
    return (mesh->rows.count + 2 * (int64_t)HALO_ROWS) * mesh->pitch;
}

/* Element `i` of mesh_elements, halos included. */
HOST_DEVICE void mesh_fill_one(const struct mesh *mesh, enum start start, void *field, int64_t i)
{
    const int64_t row = mesh->pitch == 1 ? i : i / mesh->pitch;
    dtype_store(mesh->dtype, field, i - HALO_ROWS * mesh->pitch,
                mesh_start(mesh, start, mesh->rows.first - HALO_ROWS + row, i - row * mesh->pitch));
}

GPU_CODE void mesh_fill_gpu(struct mesh mesh, enum start start, void *field);

/* The arguments of one temporal block, for any variant. */
struct stencil_launch {
    struct mesh mesh;
    struct temporal_block temporal_block;
    struct span parts[2]; /* of the slab's rows, for a tuned kernel; the first is no shorter */
    struct peer_view peers;
    const struct strategy *strategy;
    const struct block_norms *block_norms;
    struct gpu *gpu;
};
typedef void (*stencil_launcher)(const struct stencil_launch *launch);

END_C
