/* A rank's box of a stencil's mesh. In one dimension, a row is one point. */
#pragma once

#include "kernels/core/random.h"
#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/solver/temporal_block.h"

BEGIN_C

enum {
    HALO_ROWS = MAX_DEPTH,
    HALO_COLUMNS = MAX_DEPTH, /* the room for them */
    COLUMN_UNIT = 4, /* boxes start on its multiples, since a tuned lane loads so many columns */
    MAX_NEIGHBOURS = 8,
    /* Variants without a strategy sum no more squared changes than this before they use doubles. */
    MAX_SQUARES_IN_DATA_TYPE = 1024,
    /* With fewer points, waking OpenMP's threads costs more than they save. */
    CPU_PARALLEL_POINTS = 16384,
};

/*
 * Arrays point at the box's first point, with HALO_ROWS more rows on each side. Rows are `pitch`
 * apart. The halo on a row's left lies at the end of the row before. What lies outside the whole
 * mesh is zero, and so is the rest of the padding.
 */
struct mesh {
    enum dtype dtype;
    struct span rows, columns;
    int64_t total_rows, total_columns, pitch;
    int halo_columns; /* on each side; 0 if boxes are whole rows */
    void *field[2];
    void *source; /* the right-hand side, or NULL */

    bool has_ends; /* the first and last row keep these values */
    double left, right;
    uint64_t seed;
};

struct patch {
    struct span rows, columns;
};

enum start { START_ZERO, START_RANDOM, START_POISON };

HOST_DEVICE bool mesh_is_end(const struct mesh *mesh, int64_t global_row)
{
    return mesh->has_ends && (global_row == 0 || global_row == mesh->total_rows - 1);
}

HOST_DEVICE bool mesh_holds(const struct mesh *mesh, int64_t global_row, int64_t global_column)
{
    return global_row >= 0 && global_row < mesh->total_rows && global_column >= 0 &&
           global_column < mesh->total_columns;
}

HOST_DEVICE double mesh_start(const struct mesh *mesh, enum start start, int64_t global_row,
                              int64_t global_column)
{
    if (!mesh_holds(mesh, global_row, global_column))
        return 0;
    if (start == START_POISON)
        return NAN;
    if (mesh_is_end(mesh, global_row))
        return dtype_round(mesh->dtype, global_row == 0 ? mesh->left : mesh->right);
    if (start == START_ZERO)
        return 0;
    return random_unit(mesh->dtype,
                       random_bits(mesh->seed, global_row * mesh->total_columns + global_column));
}

HOST_DEVICE int64_t mesh_points(const struct mesh *mesh)
{
    return mesh->rows.count * mesh->columns.count;
}

HOST_DEVICE int64_t mesh_elements(const struct mesh *mesh)
{
    return (mesh->rows.count + 2 * (int64_t)HALO_ROWS) * mesh->pitch;
}

struct mesh_point {
    int64_t row, column;
};

/* Where element `i` of mesh_elements lies in the whole mesh. Padding lies outside it. */
HOST_DEVICE struct mesh_point mesh_point_of(const struct mesh *mesh, int64_t i)
{
    const int64_t row = mesh->pitch == 1 ? i : (i + mesh->halo_columns) / mesh->pitch;
    const int64_t column = i - row * mesh->pitch;
    const bool is_padding = column >= mesh->columns.count + mesh->halo_columns;
    const struct mesh_point point = {mesh->rows.first - HALO_ROWS + row,
                                     is_padding ? -1 : mesh->columns.first + column};
    return point;
}

HOST_DEVICE void mesh_fill_one(const struct mesh *mesh, enum start start, void *field, int64_t i)
{
    const struct mesh_point point = mesh_point_of(mesh, i);
    dtype_store(mesh->dtype, field, i - HALO_ROWS * mesh->pitch,
                mesh_start(mesh, start, point.row, point.column));
}

GPU_CODE void mesh_fill_gpu(struct mesh mesh, enum start start, void *field);

/* Patches of a box and its halo, which lie one after the other in a buffer. */
struct packing {
    struct patch patches[MAX_NEIGHBOURS];
    int64_t starts[MAX_NEIGHBOURS + 1];
    int count;
    bool unpacks; /* from the buffer into the field */
    void *buffer;
};

GPU_CODE void mesh_pack_gpu(struct mesh mesh, struct packing packing, void *field);

/* A rank whose slab borders this one's, and whose fields a kernel can reach. */
struct mapped_neighbour {
    struct span sent; /* the elements of this rank's field that it needs */
    void *halo[2];    /* where they go, for each iterate */
    void *edge[2];    /* the first element that this rank needs of it */
};

/* With a count of 0, the transport moves the halos between kernels. */
struct mapped_neighbours {
    int count;
    struct mapped_neighbour at[2];
};

/* The arguments of one temporal block, for any variant. */
struct stencil_launch {
    struct mesh mesh;
    struct temporal_block temporal_block;
    struct patch parts[2]; /* of the box, for a tuned kernel; the first has no fewer tiles */
    struct mapped_neighbours neighbours;
    const struct strategy *strategy;
    const struct block_norms *block_norms;
    struct gpu *gpu;
    bool overlaps_exchange; /* whose kernel needs room on the GPU */
};
typedef void (*stencil_launcher)(const struct stencil_launch *launch);

END_C
