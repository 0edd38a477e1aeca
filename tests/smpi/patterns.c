#include "patterns.h"

#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* An A100 of 40 GB. The launch and the cache's bandwidth are round estimates. */
static const double LAUNCH_S = 5e-6;
static const double MEMORY_BYTES_PER_S = 1555e9;
static const double CACHE_BYTES_PER_S = 4000e9;
static const double CACHE_BYTES = 40e6;

/* A row of the 7-point Laplacian in CSR: values, columns and its offset. */
enum { ROW_BYTES = 7 * (8 + 4) + 4 };

static double kernel_s(double moved_bytes, double resident_bytes)
{
    bool is_cached = resident_bytes <= CACHE_BYTES;
    return LAUNCH_S + moved_bytes / (is_cached ? CACHE_BYTES_PER_S : MEMORY_BYTES_PER_S);
}

static void add_peer(struct part *part, int peer, double points)
{
    assert(part->halo.peers < MAX_PEERS);
    part->halo.messages[part->halo.peers++] =
        (struct message){peer, peer, (int)points * part->point_bytes};
    part->boundary = fmin(part->boundary + points, part->points);
}

static long first_of(long count, int rank, int ranks)
{
    return count * rank / ranks;
}

/* A square in f32, in slabs of rows. */
static struct part split_slabs(long side, int rank, int ranks)
{
    long rows = first_of(side, rank + 1, ranks) - first_of(side, rank, ranks);
    struct part part = {.points = rows * side, .point_bytes = 4, .inner = 1};
    if (rank > 0)
        add_peer(&part, rank - 1, side);
    if (rank < ranks - 1)
        add_peer(&part, rank + 1, side);
    return part;
}

/* The cut with the least surface, with the longest lines along x, as in kernels/matrices/grid.c. */
static struct part split_grid(long side, int dimensions, bool corners, int rank, int ranks)
{
    assert((ranks & (ranks - 1)) == 0);
    int boxes[3] = {1, 1, 1};
    for (int cut = 0; 1 << cut < ranks; cut++)
        boxes[dimensions - 1 - cut % dimensions] *= 2;
    struct part part = {.points = pow(side, dimensions) / ranks,
                        .point_bytes = dimensions == 2 ? 4 : 8};
    for (int axis = 0, stride = 1; axis < 3; stride *= boxes[axis++])
        part.inner += boxes[axis] > 1 ? stride : 0;
    for (int direction = 0; direction < 27; direction++) {
        int peer = rank, steps = 0;
        double points = 1;
        for (int axis = 0, stride = 1, rest = direction; axis < 3; stride *= boxes[axis++]) {
            int step = rest % 3 - 1, place = rank / stride % boxes[axis] + step;
            rest /= 3;
            peer += step * stride;
            steps += abs(step);
            if (place < 0 || place >= boxes[axis])
                points = 0;
            else if (step == 0 && axis < dimensions)
                points *= (double)side / boxes[axis];
        }
        if (points > 0 && (steps == 1 || (steps > 1 && corners)))
            add_peer(&part, peer, points);
    }
    return part;
}

/* A square in f32. A block has the corners that temporal blocking needs, and so 8 neighbours. */
static struct part split_blocks(long side, int rank, int ranks)
{
    return split_grid(side, 2, true, rank, ranks);
}

/* A cube in f64. Most neighbours of a box are on far nodes. */
static struct part split_boxes(long side, int rank, int ranks)
{
    return split_grid(side, 3, false, rank, ranks);
}

/* A cube's 7-point Laplacian in f64, in equal numbers of rows. A rank with less than a plane
 * finds the next plane beyond its neighbour. */
static struct part split_matrix(long side, int rank, int ranks)
{
    long plane = side * side, rows = plane * side;
    long first = first_of(rows, rank, ranks), end = first_of(rows, rank + 1, ranks);
    struct part part = {.points = end - first, .point_bytes = 8, .inner = 1};
    for (int peer = 0; peer < ranks; peer++) {
        long shift = peer < rank ? -plane : plane;
        double read = fmin(end + shift, first_of(rows, peer + 1, ranks)) -
                      fmax(first + shift, first_of(rows, peer, ranks));
        if (peer == rank - 1 || peer == rank + 1)
            read = fmax(read, side);
        if (peer != rank && read > 0)
            add_peer(&part, peer, read);
    }
    return part;
}

static void sum(const struct team *team, int doubles)
{
    make_call(team, &(struct call){.doubles = doubles}, 0);
}

static void sweep(const struct team *team, const struct part *part)
{
    double bytes = 2 * part->point_bytes, resident = bytes * part->points;
    make_call(team, &part->halo, kernel_s(bytes * (part->points - part->boundary), resident));
    work(kernel_s(bytes * part->boundary, resident));
    sum(team, 1);
}

static double solver_bytes(const struct part *part, int vectors)
{
    return part->points * (ROW_BYTES + vectors * part->point_bytes);
}

/* A kernel that reads or writes this many vectors. */
static void stream(const struct part *part, int vectors, double resident)
{
    work(kernel_s(part->points * vectors * part->point_bytes, resident));
}

/* The columns of other ranks come last: one entry, and its row of the result. */
static void spmv(const struct team *team, const struct part *part, double resident)
{
    make_call(team, &part->halo, kernel_s(solver_bytes(part, 2), resident));
    work(kernel_s(part->boundary * (4 + 4 * part->point_bytes), resident));
}

static void classic_cg(const struct team *team, const struct part *part)
{
    double resident = solver_bytes(part, 4);
    spmv(team, part, resident);
    stream(part, 2, resident); /* p·Ap */
    sum(team, 1);
    stream(part, 6, resident); /* x, r and r·r */
    sum(team, 1);
    stream(part, 3, resident); /* p */
}

static void single_reduction_cg(const struct team *team, const struct part *part)
{
    double resident = solver_bytes(part, 5);
    stream(part, 9, resident); /* p, Ap, x and r */
    spmv(team, part, resident);
    stream(part, 2, resident); /* the dot products */
    sum(team, 3);
}

const struct pattern *find_pattern(const char *name)
{
    static const struct pattern patterns[] = {
        {"stencil-slabs", 2, split_slabs, sweep},
        {"stencil-blocks", 2, split_blocks, sweep},
        {"stencil-boxes", 3, split_boxes, sweep},
        {"cg-rows", 3, split_matrix, classic_cg},
        {"cg-boxes", 3, split_boxes, classic_cg},
        {"single-reduction-cg-boxes", 3, split_boxes, single_reduction_cg},
    };
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (strcmp(patterns[i].name, name) == 0)
            return &patterns[i];
    return NULL;
}
