/*
 * Lengths are drawn for a group of segments, and scaled so that the group has exactly its share of
 * the elements. So a rank finds its offsets without the lengths of all segments before them.
 */
#include "kernels/workloads/segments/layout.h"

#include <omp.h>

#include "kernels/core/random.h"
#include "kernels/core/scope.h"
#include "kernels/matrices/generator.h"

enum {
    GROUP = 1 << 16, /* so many that even the longest row of a power law is a small part of them */
    RUNS_OF_THREAD = 16,
    MIN_SHARED_ELEMENTS = 1 << 14,
};

static int64_t weight_of(const struct segments_shape *shape, int64_t segment)
{
    const uint64_t bits = random_bits(shape->seed, segment);
    return shape->lengths == LENGTHS_POWERLAW ? generator_powerlaw_length(bits)
                                              : 1 + (int64_t)(bits >> 40);
}

static void write_starts_of_group(const struct segments_shape *shape, int64_t group,
                                  int64_t *starts)
{
    const int64_t first = group * GROUP, count = min_i64(GROUP, shape->segments - first);
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        starts[i] = total;
        total += weight_of(shape, first + i);
    }
    for (int64_t i = 0; i < count; i++)
        starts[i] = first * shape->mean_length +
                    (int64_t)((__int128)starts[i] * count * shape->mean_length / total);
}

/* The first group stands for all. */
double segments_shape_longest(const struct segments_shape *shape)
{
    if (shape->lengths != LENGTHS_POWERLAW)
        return (double)shape->mean_length * (shape->lengths == LENGTHS_UNIFORM ? 2 : 1);
    const int64_t count = min_i64(GROUP, shape->segments);
    int64_t total = 0, heaviest = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t weight = weight_of(shape, i);
        total += weight;
        heaviest = max_i64(heaviest, weight);
    }
    return (double)heaviest / (double)total * (double)(count * shape->mean_length);
}

struct segment_list segment_list_make(const struct segments_shape *shape, struct span share,
                                      struct scope *scope)
{
    const int64_t length = shape->mean_length;
    if (shape->lengths == LENGTHS_EQUAL || share.count == 0) {
        const int64_t first = divide_up(share.first, length);
        const int64_t count = divide_up(span_end(share), length) - first;
        return (struct segment_list){{first, count}, {first * length, count * length}, {length}};
    }
    /* Every segment starts before the end of its group, so no other group has one of ours. */
    const int64_t first_group = share.first / length / GROUP;
    const int64_t groups = (span_end(share) - 1) / length / GROUP + 1 - first_group;
    const struct span drawn = span_overlap((struct span){first_group * GROUP, groups * GROUP},
                                           (struct span){0, shape->segments});
    int64_t *starts = scope_alloc(scope, HOST, drawn.count + 1, sizeof *starts);
    if (!starts)
        return (struct segment_list){{0}};
#pragma omp parallel for schedule(static) if (groups > 1)
    for (int64_t group = 0; group < groups; group++)
        write_starts_of_group(shape, first_group + group, starts + group * GROUP);
    starts[drawn.count] = span_end(drawn) * length;

    const int64_t first = sorted_count_below(starts, drawn.count, share.first);
    const int64_t count = sorted_count_below(starts, drawn.count, span_end(share)) - first;
    int64_t *offsets = starts + first;
    const struct span elements = {offsets[0], offsets[count] - offsets[0]};
    for (int64_t i = 0; i <= count; i++)
        offsets[i] -= elements.first;
    return (struct segment_list){{drawn.first + first, count}, elements, {0, offsets}};
}

void segment_list_each(const struct segment_list *list,
                       void (*body)(const void *context, struct span segments), const void *context)
{
    const int64_t count = list->segments.count;
    const int runs = RUNS_OF_THREAD * omp_get_max_threads();
    if (count < runs || list->elements.count < MIN_SHARED_ELEMENTS) {
        body(context, (struct span){0, count});
        return;
    }
#pragma omp parallel for schedule(dynamic)
    for (int run = 0; run < runs; run++)
        body(context, span_part(count, runs, run));
}
