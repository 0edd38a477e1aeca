#include "kernels/matrices/grid.h"

#include <stdlib.h>

/* Every cut has the same area, so the least surface has the fewest cuts. */
struct grid grid_cut(int64_t side, int dimensions, int parts, int64_t x_unit)
{
    const bool is_flat = dimensions == 2;
    struct grid best = {
        {side, side, is_flat ? 1 : side}, {1, is_flat ? parts : 1, is_flat ? 1 : parts}, x_unit};
    for (int64_t x = 1; x * x <= parts; x++)
        for (int64_t y = is_flat ? parts / x : x;
             parts % x == 0 && x * y * (is_flat ? 1 : y) <= parts; y++) {
            const int64_t z = parts / x / y;
            if (x * y * z == parts && x + y + z < best.parts[0] + best.parts[1] + best.parts[2])
                best =
                    (struct grid){{side, side, best.points[2]}, {(int)x, (int)y, (int)z}, x_unit};
        }
    return best;
}

struct box grid_box(const struct grid *grid, int part)
{
    struct box box;
    for (int axis = 0; axis < AXES; part /= grid->parts[axis++]) {
        const int64_t unit = axis == 0 ? grid->x_unit : 1, points = grid->points[axis];
        const struct span units =
            span_part(divide_up(points, unit), grid->parts[axis], part % grid->parts[axis]);
        box.along[axis] = span_overlap((struct span){units.first * unit, units.count * unit},
                                       (struct span){0, points});
    }
    return box;
}

int grid_owner(const void *grid, int64_t point)
{
    const struct grid *cut = grid;
    int owner = 0;
    for (int axis = 0, stride = 1; axis < AXES;
         point /= cut->points[axis], stride *= cut->parts[axis++])
        owner += stride *
                 (int)span_part_of(cut->points[axis], cut->parts[axis], point % cut->points[axis]);
    return owner;
}

int grid_neighbour(const struct grid *grid, int part, int direction, bool corners)
{
    int neighbour = part, steps = 0;
    for (int axis = 0, stride = 1; axis < AXES; stride *= grid->parts[axis++]) {
        const int step = direction_step(direction, axis);
        const int place = part / stride % grid->parts[axis] + step;
        if (place < 0 || place >= grid->parts[axis])
            return -1;
        neighbour += step * stride;
        steps += abs(step);
    }
    const bool touches = steps == 1 || (steps > 1 && corners);
    return touches && box_points(grid_box(grid, part)) && box_points(grid_box(grid, neighbour))
               ? neighbour
               : -1;
}

/* The longer boxes come first, so the largest halo is among the first two along each axis. */
struct halo_size grid_halo(const struct grid *grid, int depth, bool corners)
{
    struct halo_size most = {0};
    for (int corner = 0; corner < 1 << AXES; corner++) {
        struct halo_size halo = {0};
        for (int axis = 0, stride = 1; axis < AXES; stride *= grid->parts[axis++])
            halo.part += stride * (int)min_i64(corner >> axis & 1, grid->parts[axis] - 1);
        const struct box box = grid_box(grid, halo.part);
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            int64_t elements = grid_neighbour(grid, halo.part, direction, corners) >= 0;
            halo.neighbours += (int)elements;
            for (int axis = 0; axis < AXES; axis++)
                elements *= direction_step(direction, axis) ? depth : box.along[axis].count;
            halo.elements += elements;
        }
        halo_size_take(&most, halo);
    }
    return most;
}
