/* A square or cubic grid of points, cut into a box for each part. Both count with x fastest. */
#pragma once

#include "kernels/core/base.h"

enum { AXES = 3 };

struct grid {
    int64_t points[AXES]; /* 1 along z in two dimensions */
    int parts[AXES];
    int64_t x_unit; /* boxes start on multiples of it */
};

struct box {
    struct span along[AXES];
};

/* The cut with the least surface. Of equal ones it takes that with the longest lines along x. */
struct grid grid_cut(int64_t side, int dimensions, int parts, int64_t x_unit);

struct box grid_box(const struct grid *grid, int part);

static inline int64_t box_points(struct box box)
{
    return box.along[0].count * box.along[1].count * box.along[2].count;
}

/* For an `x_unit` of 1. `grid` is a struct grid, as a layout passes it. */
int grid_owner(const void *grid, int64_t point);

/* The 26 directions around a box are numbered from 0 to 26, and 13 is the box itself. */
enum { DIRECTIONS = 27, NO_DIRECTION = 13 };

static inline int direction_step(int direction, int axis)
{
    return direction / (axis == 0 ? 1 : axis == 1 ? 3 : 9) % 3 - 1;
}

/* -1 if there is none, or if either box is empty. Without `corners`, only faces have neighbours. */
int grid_neighbour(const struct grid *grid, int part, int direction, bool corners);

/* The most that any part receives in one exchange, and a part that receives it. */
struct halo_size {
    int64_t elements;
    int neighbours, part;
};

static inline void halo_size_take(struct halo_size *most, struct halo_size part)
{
    if (part.elements > most->elements)
        *most = (struct halo_size){part.elements, most->neighbours, part.part};
    most->neighbours = (int)max_i64(most->neighbours, part.neighbours);
}

/* For a halo that is `depth` points deep. */
struct halo_size grid_halo(const struct grid *grid, int depth, bool corners);
