/* The kernels and messages of stencils and of CG. The kernels only take time. */
#pragma once

#include "calls.h"

/* What one rank has of a grid. */
struct part {
    double points;
    double boundary; /* the points that read the halo */
    int point_bytes;
    int inner; /* a part with the largest halo */
    struct call halo;
};

struct pattern {
    const char *name;
    int dimensions;
    struct part (*split)(long side, int rank, int ranks);
    void (*iterate)(const struct team *team, const struct part *part);
};

/* NULL if there is none. */
const struct pattern *find_pattern(const char *name);
