#include "kernels/lib/stencil/halo.h"

#include <string.h>

/* Of the boxes that have points. The last is the thinnest. */
static int64_t thinnest_box(const struct grid *grid)
{
    const int64_t last_column =
        min_i64(grid->parts[0], divide_up(grid->points[0], grid->x_unit)) - 1;
    const int64_t width = grid_box(grid, (int)last_column).along[0].count;
    const int64_t height = max_i64(1, grid->points[1] / grid->parts[1]);
    return min_i64(grid->parts[0] > 1 ? width : INT64_MAX, grid->parts[1] > 1 ? height : INT64_MAX);
}

struct mesh_split mesh_split_of(const struct settings *settings, const struct mesh *shape,
                                int parts, int tuned_depth)
{
    struct mesh_split split = {{{shape->total_columns, shape->total_rows, 1}, {1, parts, 1}, 1},
                               1,
                               parts > 1 && !shape->has_ends &&
                                   !setting_is(settings, "partition", "rows")};
    if (split.is_blocks)
        split.grid = grid_cut(shape->total_rows, 2, parts, COLUMN_UNIT);
    if (settings->variant->traits & TRAIT_TUNED)
        split.depth = (int)min_i64(tuned_depth, thinnest_box(&split.grid));
    return split;
}

/* One sweep of five points reads no corner. */
static bool needs_corners(const struct mesh_split *split)
{
    return split->depth > 1;
}

struct split_facts mesh_split_facts(const struct mesh_split *split, enum dtype dtype)
{
    const struct halo_size halo = grid_halo(&split->grid, split->depth, needs_corners(split));
    return (struct split_facts){split->is_blocks ? "blocks" : "rows",
                                halo.elements * (int64_t)dtype_size(dtype), halo.neighbours, NAN};
}

void mesh_take_box(struct mesh *mesh, const struct mesh_split *split, int part)
{
    const struct box box = grid_box(&split->grid, part);
    const bool has_columns = box.along[0].count > 0;
    mesh->rows = has_columns ? box.along[1] : (struct span){0}; /* an empty box has no rows */
    mesh->columns = has_columns ? box.along[0] : (struct span){0, 1};
    mesh->halo_columns = split->grid.parts[0] > 1 ? split->depth : 0;
    /* Rows start on a cache line, and end in at least one zero, which is the boundary. */
    const int64_t padding = mesh->halo_columns ? 2 * HALO_COLUMNS : 1;
    mesh->pitch = mesh->has_ends ? 1 : divide_up(mesh->columns.count + padding, 32) * 32;
}

/* Along one axis: the points next to a neighbour, or else the halo that it fills. */
static struct span border(int64_t length, int step, int depth, bool is_halo)
{
    const int64_t first = step < 0 ? 0 : length - depth;
    return step ? (struct span){first + (is_halo ? step * depth : 0), depth}
                : (struct span){0, length};
}

/* Gives the patch's place, in elements: in the packing's buffer, or in the field's. */
static struct span add_patch(struct packing *packing, const struct mesh *mesh, int direction,
                             int depth)
{
    const struct patch patch = {
        border(mesh->rows.count, direction_step(direction, 1), depth, packing->unpacks),
        border(mesh->columns.count, direction_step(direction, 0), depth, packing->unpacks)};
    if (!mesh->halo_columns)
        return (struct span){(HALO_ROWS + patch.rows.first) * mesh->pitch, depth * mesh->pitch};
    const struct span place = {packing->starts[packing->count],
                               patch.rows.count * patch.columns.count};
    packing->patches[packing->count++] = patch;
    packing->starts[packing->count] = span_end(place);
    return place;
}

void mesh_halo_connect(struct mesh_halo *halo, struct trial *trial, const struct mesh *mesh,
                       const struct mesh_split *split)
{
    const size_t size = dtype_size(mesh->dtype);
    struct message messages[MAX_NEIGHBOURS];
    int count = 0;
    *halo = (struct mesh_halo){.received.unpacks = true};
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const int peer = grid_neighbour(&split->grid, trial->part, direction, needs_corners(split));
        if (peer < 0)
            continue;
        const struct span sent = add_patch(&halo->sent, mesh, direction, split->depth);
        const struct span received = add_patch(&halo->received, mesh, direction, split->depth);
        messages[count++] =
            (struct message){peer, (size_t)sent.first * size, (size_t)sent.count * size,
                             (size_t)received.first * size, (size_t)received.count * size};
    }
    if (mesh->halo_columns) {
        const int64_t elements = halo->sent.starts[halo->sent.count];
        if (!(halo->sent.buffer = comm_alloc(trial->comm, trial->scope, elements, size)) ||
            !(halo->received.buffer = comm_alloc(trial->comm, trial->scope, elements, size)))
            return;
        /* A muted run unpacks it without a message. */
        memory_set(trial->gpu, halo->received.buffer, 0, (size_t)elements * size);
        if (trial->gpu)
            gpu_synchronize(trial->gpu, STREAM_COMPUTE);
    }
    halo->exchange = exchange_create(trial->comm, trial->scope, messages, count);
}

static void pack(const struct mesh_halo *halo, const struct packing *packing,
                 const struct mesh *mesh, char *field)
{
    if (packing->count > 0 && halo->exchange->comm->gpu) {
        mesh_pack_gpu(*mesh, *packing, field);
        return;
    }
    const int64_t size = (int64_t)dtype_size(mesh->dtype);
    char *packed = packing->buffer;
    for (int i = 0; i < packing->count; i++) {
        const struct patch patch = packing->patches[i];
        const size_t bytes = (size_t)(patch.columns.count * size);
        for (int64_t row = patch.rows.first; row < span_end(patch.rows); row++, packed += bytes) {
            char *points = field + (row * mesh->pitch + patch.columns.first) * size;
            memcpy(packing->unpacks ? points : packed, packing->unpacks ? packed : points, bytes);
        }
    }
}

void mesh_halo_begin(const struct mesh_halo *halo, const struct mesh *mesh, void *field)
{
    char *whole = (char *)field - (size_t)(HALO_ROWS * mesh->pitch) * dtype_size(mesh->dtype);
    pack(halo, &halo->sent, mesh, field);
    exchange_begin(halo->exchange, mesh->halo_columns ? halo->sent.buffer : whole,
                   mesh->halo_columns ? halo->received.buffer : whole);
}

void mesh_halo_end(const struct mesh_halo *halo, const struct mesh *mesh, void *field)
{
    exchange_end(halo->exchange);
    pack(halo, &halo->received, mesh, field);
}
