/* Where the segments of a case lie, and which of them a rank holds. */
#pragma once

#include "kernels/lib/reduction/task.h"

BEGIN_C

#define EACH_LENGTHS(X)                                                                            \
    X(LENGTHS_EQUAL, "equal") X(LENGTHS_UNIFORM, "uniform") X(LENGTHS_POWERLAW, "powerlaw")
enum lengths { EACH_LENGTHS(AS_ENUMERATOR) };

/* Of all ranks. The array has exactly `segments` times `mean_length` elements. */
struct segments_shape {
    enum lengths lengths;
    int64_t segments, mean_length;
    uint64_t seed;
};

/* Of one rank. */
struct segment_list {
    struct span segments, elements; /* by their global indices */
    struct cuts cuts;               /* its segments and elements count from the rank's first */
};

/* For an estimate of memory: about the length of the longest segment. */
double segments_shape_longest(const struct segments_shape *shape);

struct scope;

/* The segments that start within `share`, with their offsets on the host. A failure goes to the
 * scope's error. */
struct segment_list segment_list_make(const struct segments_shape *shape, struct span share,
                                      struct scope *scope);

/* Calls `body` for runs of the segments. If there are enough, threads share the runs. Otherwise
 * `body` may share each segment among threads. */
void segment_list_each(const struct segment_list *list,
                       void (*body)(const void *context, struct span segments),
                       const void *context);

END_C
