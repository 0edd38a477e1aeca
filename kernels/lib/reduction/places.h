/* Where the probes of a reduction put single elements. `bits` are random ones. */
#pragma once

#include "kernels/core/base.h"

enum { FEW_TERMS = 3 }; /* one in each third */

/* One element in a third of `count`, or none if that third is empty. With `takes_ends`, the outer
 * thirds give the first and the last element of all. */
HOST_DEVICE struct span place_in_third(int64_t count, int which, bool takes_ends, uint64_t bits)
{
    const struct span third = span_part(count, FEW_TERMS, which);
    int64_t index = third.first + (int64_t)(bits % (uint64_t)max_i64(third.count, 1));
    if (takes_ends && which != 1)
        index = which == 0 ? third.first : span_end(third) - 1;
    const struct span place = {index, third.count > 0};
    return place;
}

/*
 * For the twin of a winner: a later place below `count`, or `place` itself. Ties are broken within
 * a load, a thread, a warp and a grid, so each power of two is as likely as a distance, and so is
 * a distance between two of them.
 */
HOST_DEVICE int64_t place_after(int64_t place, int64_t count, uint64_t bits)
{
    int powers = 0;
    while ((count - 1 - place) >> powers)
        powers++;
    if (powers == 0)
        return place;
    const int64_t power = (int64_t)1 << (bits >> 56) % (uint64_t)powers;
    return min_i64(place + power + (bits & 1 ? (int64_t)(bits >> 1) % power : 0), count - 1);
}
