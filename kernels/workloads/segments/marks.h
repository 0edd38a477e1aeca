/* The few elements that a probe sets in each segment. All others have one value. */
#pragma once

#include "kernels/lib/arrays.h"
#include "kernels/lib/reduction/places.h"
#include "kernels/workloads/segments/layout.h"

BEGIN_C

enum mark_kind {
    MARK_FIRST, /* one element, as are the next two */
    MARK_LAST,
    MARK_SEEDED,
    MARK_THIRDS, /* one in each third */
    MARK_THIRDS_AND_ENDS,
};

/* A result that takes in a neighbour's element shows if only the neighbour has a winner. */
enum marked_segments { MARK_EVEN, MARK_ODD, MARK_ALL };

struct marks {
    enum mark_kind kind;
    enum marked_segments segments;
    bool has_twin; /* after the one element */
    uint64_t seed;
    struct pattern values;
};

struct mark_places {
    int count;
    int64_t at[FEW_TERMS]; /* ascending, within the rank's elements */
};

HOST_DEVICE bool marks_skip(const struct marks *marks, const struct segment_list *list,
                            int64_t segment)
{
    return marks->segments == ((list->segments.first + segment) % 2 ? MARK_EVEN : MARK_ODD);
}

HOST_DEVICE uint64_t marks_seed_of(const struct marks *marks, const struct segment_list *list,
                                   int64_t segment)
{
    return random_bits(marks->seed, list->segments.first + segment);
}

/* For the kinds with one element: its place among the `count` of its segment. */
HOST_DEVICE int64_t marks_single_place(const struct marks *marks, uint64_t seed, int64_t count)
{
    return marks->kind == MARK_FIRST  ? 0
           : marks->kind == MARK_LAST ? count - 1
                                      : (int64_t)(seed % (uint64_t)count);
}

HOST_DEVICE struct mark_places marks_in(const struct marks *marks, const struct segment_list *list,
                                        int64_t segment)
{
    const struct span span = cuts_span(list->cuts, segment);
    const uint64_t seed = marks_seed_of(marks, list, segment);
    struct mark_places places = {0};
    if (span.count == 0 || marks_skip(marks, list, segment))
        return places;
    if (marks->kind >= MARK_THIRDS) {
        for (int third = 0; third < FEW_TERMS; third++) {
            const struct span place = place_in_third(
                span.count, third, marks->kind == MARK_THIRDS_AND_ENDS, random_bits(seed, third));
            if (place.count > 0)
                places.at[places.count++] = span.first + place.first;
        }
        return places;
    }
    const int64_t place = marks_single_place(marks, seed, span.count);
    places.at[places.count++] = span.first + place;
    if (marks->has_twin)
        places.at[places.count++] = span.first + place_after(place, span.count, random_mix(seed));
    return places;
}

HOST_DEVICE void marks_write(const struct marks *marks, const struct segment_list *list,
                             int64_t segment, void *x)
{
    const struct mark_places places = marks_in(marks, list, segment);
    for (int i = 0; i < places.count; i++)
        element_store(marks->values.dtype, x, places.at[i],
                      pattern_value(&marks->values, list->elements.first + places.at[i]));
}

/* In all segments. The list's offsets are in GPU memory. */
GPU_CODE void marks_write_on_gpu(struct marks marks, struct segment_list list, void *x);

END_C
