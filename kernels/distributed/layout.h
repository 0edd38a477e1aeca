/* A layout says which rank owns which elements of a vector, and in which order it holds them. */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/distributed/team.h"

/* A set of global indices as a bitmap, which also tells each member's position among them. */
struct index_set {
    struct span range;
    uint64_t *bits;
    int64_t *before; /* the members in all earlier words, once the set is finished */
};

/* Starts empty, and takes indices within `range`. */
int index_set_create(struct index_set *set, struct scope *scope, struct span range);

/* Safe from several threads. */
static inline void index_set_add(const struct index_set *set, int64_t index)
{
    const uint64_t at = (uint64_t)(index - set->range.first), bit = UINT64_C(1) << at % 64;
    if (!(__atomic_load_n(&set->bits[at / 64], __ATOMIC_RELAXED) & bit))
        __atomic_fetch_or(&set->bits[at / 64], bit, __ATOMIC_RELAXED);
}

/* Ends the adding, and gives the members in ascending order, or NULL. */
int64_t *index_set_finish(const struct index_set *set, struct scope *scope, int64_t *count);

/* -1 for an index within the range that is no member. */
static inline int64_t index_set_position(const struct index_set *set, int64_t index)
{
    const uint64_t at = (uint64_t)(index - set->range.first), bit = UINT64_C(1) << at % 64;
    const uint64_t word = set->bits[at / 64];
    return word & bit ? set->before[at / 64] + __builtin_popcountll(word & (bit - 1)) : -1;
}

struct layout {
    int64_t total, count; /* of all ranks, and of this one */
    struct span range;    /* holds all of this rank's global indices */

    /* Of a consecutive layout: where each part starts, then `total`. NULL in a listed one. */
    const int64_t *starts;
    int part; /* this rank's */

    /* Of a listed layout: */
    const int64_t *global; /* of each local element */
    struct index_set own;
    int32_t *local; /* of each member of `own` */
    /* Either every rank can tell the owner of any index, or each has a directory of the owners of
     * an even part of the indices. */
    int (*owner_of)(const void *owners, int64_t global);
    const void *owners;
    int *directory;
};

struct layout layout_consecutive(const int64_t *starts, int parts, int part);

/* This rank holds the elements `global`, in that order, and keeps that array. Collective. It fails
 * unless the lists of all ranks have each index below their total length once. */
int layout_from_list(struct layout *layout, struct scope *scope, const struct team *team,
                     const int64_t *global, int64_t count);

/* Completes a listed layout that has its `total`, `count`, `part`, `global` and `owner_of`. Its
 * list must ascend. Not collective. */
int layout_index_list(struct layout *layout, struct scope *scope);

/* Moves a vector of doubles between such a layout, as `own`, and the even consecutive parts of
 * team_span, as `even`. Collective; ranks agree on a failure. */
enum layout_move { TO_EVEN_PARTS, FROM_EVEN_PARTS };
int layout_move(const struct layout *layout, const struct team *team, enum layout_move move,
                double *own, double *even, struct error *error);

static inline int64_t layout_global(const struct layout *layout, int64_t local)
{
    return layout->starts ? layout->range.first + local : layout->global[local];
}

/* -1 for an element of another rank. */
static inline int64_t layout_local(const struct layout *layout, int64_t global)
{
    if (!span_holds(layout->range, global))
        return -1;
    if (layout->starts)
        return global - layout->range.first;
    const int64_t position = index_set_position(&layout->own, global);
    return position < 0 ? -1 : layout->local[position];
}

/* The part that owns each of these ascending indices. Collective; NULL on every rank on failure. */
int *layout_owners(const struct layout *layout, struct scope *scope, const struct team *team,
                   const int64_t *indices, int64_t count);
