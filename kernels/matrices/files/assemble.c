/*
 * COO to CSR. Entries are first scattered into buckets of neighbouring rows, few enough that the
 * writes stay in cache; then each bucket is sorted on its own. Both steps are stable, so repeated
 * entries are summed in the file's order on any number of threads.
 */
#include "kernels/matrices/files/parser.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/matrices/spec.h"

enum {
    MAX_BUCKETS = 512,
    PREFETCH_ENTRIES = 16,
    MIN_LINES_PER_THREAD = 1 << 16,
    POSITION_BITS = 34, /* a sort key is a column above a position within its row */
};
_Static_assert(MARKET_MAX_ENTRIES < INT64_C(1) << POSITION_BITS, "a position fits in a key");
_Static_assert(MARKET_MAX_DIMENSION < INT64_C(1) << (64 - POSITION_BITS), "a column fits too");

struct buckets {
    const struct market_body *body;
    const struct assembly *assembly;
    struct stored_rows *matrix;
    int32_t *row; /* of each entry of `matrix`, until its bucket is sorted */
    int count, shift, parts;
    int64_t (*next)[MAX_BUCKETS]; /* for each part of the body, its place in each bucket */
    int64_t start[MAX_BUCKETS + 1], kept[MAX_BUCKETS];
};

static inline void scatter_entry(const struct buckets *buckets, int64_t *next, bool store,
                                 int32_t row, int32_t column, double value)
{
    const int64_t at = next[row >> buckets->shift]++;
    if (store) {
        buckets->row[at] = row;
        buckets->matrix->column[at] = column;
        buckets->matrix->value[at] = value;
        /* The processor's own prefetcher cannot follow so many write positions. */
        __builtin_prefetch(&buckets->row[at + PREFETCH_ENTRIES], 1);
        __builtin_prefetch(&buckets->matrix->column[at + PREFETCH_ENTRIES], 1);
        __builtin_prefetch(&buckets->matrix->value[at + PREFETCH_ENTRIES], 1);
    }
}

static inline void scatter_part(const struct buckets *buckets, int part, bool store)
{
    const struct span lines = span_part(buckets->body->count, buckets->parts, part);
    const struct assembly assembly = *buckets->assembly;
    int64_t *next = buckets->next[part];
    for (int64_t i = lines.first; i < span_end(lines); i++) {
        const struct market_line line = buckets->body->lines[i];
        if (line.row == NO_ENTRY)
            continue;
        const int32_t row = assembly.transpose ? line.column : line.row;
        const int32_t other = assembly.transpose ? line.row : line.column;
        scatter_entry(buckets, next, store, row, other, line.value);
        if (assembly.symmetry && row != other)
            scatter_entry(buckets, next, store, other, row, line.value * assembly.symmetry);
    }
}

static void count_buckets(struct buckets *buckets)
{
#pragma omp parallel for if (buckets->parts > 1)
    for (int part = 0; part < buckets->parts; part++) {
        memset(buckets->next[part], 0, sizeof buckets->next[part]);
        scatter_part(buckets, part, false);
    }
    int64_t total = 0;
    for (int bucket = 0; bucket < buckets->count; bucket++) {
        for (int part = 0; part < buckets->parts; part++) {
            const int64_t count = buckets->next[part][bucket];
            buckets->next[part][bucket] = total;
            total += count;
        }
        buckets->start[bucket + 1] = total;
    }
}

static struct span bucket_rows(const struct buckets *buckets, int bucket)
{
    const int64_t each = INT64_C(1) << buckets->shift, first = bucket * each;
    return (struct span){first, min_i64(each, buckets->matrix->shape.rows - first)};
}

/* A bucket's entries, grouped by row. */
struct grouped {
    uint64_t *key; /* a key starts as the column */
    double *value;
};

/* Leaves in `row_start` where each row ends. */
static void group_by_row(const struct buckets *buckets, int bucket, const struct grouped *grouped)
{
    const struct stored_rows *matrix = buckets->matrix;
    const struct span rows = bucket_rows(buckets, bucket);
    const int64_t first = buckets->start[bucket], end = buckets->start[bucket + 1];
    int64_t *next = matrix->row_start;
    memset(next + rows.first, 0, (size_t)rows.count * sizeof *next);
    for (int64_t i = first; i < end; i++)
        next[buckets->row[i]]++;
    for (int64_t row = rows.first, total = 0; row < span_end(rows); row++) {
        const int64_t length = next[row];
        next[row] = total;
        total += length;
    }
    for (int64_t i = first; i < end; i++) {
        const int64_t at = next[buckets->row[i]]++;
        grouped->key[at] = (uint64_t)matrix->column[i];
        grouped->value[at] = matrix->value[i];
    }
}

/* Writes a row from entry `at` of the matrix on, and returns where it ends. */
static int64_t finish_row(const struct stored_rows *matrix, int64_t at,
                          const struct grouped *grouped, struct span row, bool *overflow)
{
    uint64_t *key = grouped->key + row.first;
    const double *values = grouped->value + row.first;
    int64_t ascending = 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.*): group_by_row has set every key */
    for (int32_t last = -1; ascending < row.count && (int32_t)key[ascending] > last; ascending++) {
        last = matrix->column[at + ascending] = (int32_t)key[ascending];
        matrix->value[at + ascending] = values[ascending];
    }
    if (ascending == row.count)
        return at + row.count;

    for (int64_t i = 0; i < row.count; i++)
        key[i] = key[i] << POSITION_BITS | (uint64_t)i;
    /* The place of the row's values is free until they are written. */
    sort_keys(key, (uint64_t *)(matrix->value + at), row.count, POSITION_BITS);
    for (int64_t i = 0; i < row.count; i++) {
        const int32_t column = (int32_t)(key[i] >> POSITION_BITS);
        const double value = values[key[i] % (UINT64_C(1) << POSITION_BITS)];
        if (i > 0 && matrix->column[at - 1] == column) {
            matrix->value[at - 1] += value;
            *overflow |= isinf(matrix->value[at - 1]) != 0;
        } else {
            matrix->column[at] = column;
            matrix->value[at++] = value;
        }
    }
    return at;
}

/* False when memory is out. */
static bool sort_bucket(struct buckets *buckets, int bucket, bool *overflow)
{
    const struct stored_rows *matrix = buckets->matrix;
    const int64_t first = buckets->start[bucket], count = buckets->start[bucket + 1] - first;
    uint64_t *memory = malloc((size_t)(2 * count + 1) * sizeof *memory);
    if (!memory)
        return false;
    const struct grouped grouped = {memory, (double *)(memory + count)};
    group_by_row(buckets, bucket, &grouped);
    const struct span rows = bucket_rows(buckets, bucket);
    int64_t at = first;
    for (int64_t row = rows.first, begin = 0; row < span_end(rows); row++) {
        const int64_t end = matrix->row_start[row];
        matrix->row_start[row] = at;
        at = finish_row(matrix, at, &grouped, (struct span){begin, end - begin}, overflow);
        begin = end;
    }
    buckets->kept[bucket] = at - first;
    free(memory);
    return true;
}

/* Summing repeated entries leaves a gap at the end of their bucket. */
static void close_gaps(const struct buckets *buckets)
{
    struct stored_rows *matrix = buckets->matrix;
    int64_t total = 0;
    for (int bucket = 0; bucket < buckets->count; bucket++) {
        const int64_t first = buckets->start[bucket];
        const size_t kept = (size_t)buckets->kept[bucket];
        if (first > total) {
            memmove(matrix->column + total, matrix->column + first, kept * sizeof(int32_t));
            memmove(matrix->value + total, matrix->value + first, kept * sizeof(double));
            const struct span rows = bucket_rows(buckets, bucket);
            for (int64_t row = rows.first; row < span_end(rows); row++)
                matrix->row_start[row] -= first - total;
        }
        total += buckets->kept[bucket];
    }
    matrix->shape.entries = matrix->row_start[matrix->shape.rows] = total;
}

static void *allocate(struct scope *scope, int64_t count, size_t size)
{
    return pages_prefer_huge(scope_alloc(scope, HOST, count, size), (size_t)count * size);
}

static int fill_buckets(struct buckets *buckets, struct scope *scope, struct scope *scratch)
{
    struct stored_rows *matrix = buckets->matrix;
    buckets->next = allocate(scratch, buckets->parts, sizeof *buckets->next);
    if (!buckets->next)
        return -1;
    count_buckets(buckets);
    const int64_t entries = buckets->start[buckets->count];
    buckets->row = allocate(scratch, entries, sizeof *buckets->row);
    matrix->row_start = allocate(scope, matrix->shape.rows + 1, sizeof *matrix->row_start);
    matrix->column = allocate(scope, entries, sizeof *matrix->column);
    matrix->value = allocate(scope, entries, sizeof *matrix->value);
    if (error_status(scope->error))
        return -1;
#pragma omp parallel for if (buckets->parts > 1)
    for (int part = 0; part < buckets->parts; part++)
        scatter_part(buckets, part, true);
    return 0;
}

static int sort_buckets(struct buckets *buckets, bool *overflow, struct error *error)
{
    bool sorted = true, infinite = false;
#pragma omp parallel for schedule(dynamic) reduction(&& : sorted) reduction(|| : infinite) \
    if (buckets->parts > 1)
    for (int bucket = 0; bucket < buckets->count; bucket++)
        sorted = sorted && sort_bucket(buckets, bucket, &infinite);
    if (!sorted)
        return error_set(error, "out of host memory");
    close_gaps(buckets);
    *overflow = infinite;
    return 0;
}

int market_assemble(struct stored_rows *matrix, struct scope *scope, struct market_body *body,
                    const struct assembly *assembly, bool *overflow)
{
    matrix->shape =
        assembly->transpose ? matrix_shape_transposed(assembly->shape) : assembly->shape;
    struct buckets buckets = {body, assembly, matrix};
    while ((matrix->shape.rows - 1) >> buckets.shift >= MAX_BUCKETS)
        buckets.shift++;
    buckets.count = (int)((matrix->shape.rows - 1) >> buckets.shift) + 1;
    buckets.parts = (int)min_i64(body->count / MIN_LINES_PER_THREAD + 1, omp_get_max_threads());

    struct scope scratch = {.error = scope->error};
    if (fill_buckets(&buckets, scope, &scratch) == 0) {
        if (assembly->empties_body)
            market_body_free_lines(body);
        sort_buckets(&buckets, overflow, scope->error);
    }
    scope_close(&scratch);
    return error_status(scope->error);
}
