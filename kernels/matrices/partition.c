#include "kernels/matrices/partition.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "kernels/distributed/split.h"
#include "kernels/matrices/estimate.h"
#include "kernels/matrices/generator.h"

enum {
    MAX_GRAPH_ENTRIES =
        1000000000, /* METIS counts in 32 bits, and each entry may need its mirror */
    MAX_DESCRIBED_ENTRIES = 1 << 26,
};

static bool is_grid(const struct matrix_spec *spec)
{
    return !spec->path && generator_is_laplacian(spec->generator);
}

static int choose_kind(struct partition *partition, const struct matrix_spec *spec, int parts,
                       struct error *error)
{
    const struct matrix_shape shape = matrix_estimate(spec);
    const char *why_no_graph =
        shape.rows != shape.columns ? "partition: graph needs a square matrix; use rows"
        : !metis_is_built() ? "partition: graph needs METIS, which this build lacks; run `make "
                              "setup`, or set METIS_CFLAGS and METIS_LIBS, and rebuild"
        : max_i64(shape.entries, shape.rows) > MAX_GRAPH_ENTRIES
            ? "partition: graph takes at most 10^9 entries; use rows, or a partition file"
            : NULL;
    enum partition_kind kind = spec->partition;
    if (kind == PARTITION_AUTO)
        kind = is_grid(spec)                 ? PARTITION_BLOCKS
               : spec->path && !why_no_graph ? PARTITION_GRAPH
                                             : PARTITION_ROWS;
    *partition = (struct partition){parts == 1 ? PARTITION_ROWS : kind, NAN, shape};
    if (kind == PARTITION_BLOCKS && !is_grid(spec))
        return error_skip(error, "partition: blocks needs a Laplacian's grid; use graph or rows");
    return kind == PARTITION_GRAPH && why_no_graph ? error_skip(error, "%s", why_no_graph) : 0;
}

static void cut_grid(struct partition *partition, const struct matrix_spec *spec, int parts)
{
    const struct generator_plan plan = generator_make_plan(spec);
    partition->grid = grid_cut(plan.side, spec->generator == GENERATOR_LAPLACE2D ? 2 : 3, parts, 1);
    partition->halo = grid_halo(&partition->grid, 1, spec->generator == GENERATOR_LAPLACE3D27);
    partition->shape.entries = 0;
    for (const struct stencil_point *at = plan.points; at < plan.points + plan.point_count; at++)
        partition->shape.entries +=
            (plan.side - abs(at->x)) * (plan.side - abs(at->y)) * (plan.layers - abs(at->z));
}

/* The whole matrix; of a generated one, only the pattern. */
static const struct stored_rows *open_whole(const struct matrix_spec *spec, struct scope *scope)
{
    if (spec->path)
        return file_cache_rows(spec->cache, scope, spec->path, spec->transpose);
    const struct generator_plan plan = generator_make_plan(spec);
    struct stored_rows *whole = scope_new(scope, sizeof *whole);
    int64_t *row_start = scope_alloc_zeroed(scope, HOST, plan.rows + 1, sizeof *row_start);
    uint64_t *scratch = scope_alloc(scope, HOST, generator_scratch_words(&plan), sizeof *scratch);
    int64_t *column = scope_alloc(scope, HOST, plan.max_row_length, sizeof *column);
    double *value = scope_alloc(scope, HOST, plan.max_row_length, sizeof *value);
    if (error_status(scope->error))
        return NULL;
    for (int64_t row = 0; row < plan.rows; row++)
        row_start[row + 1] = row_start[row] + generator_row(&plan, row, scratch, NULL, NULL);
    *whole = (struct stored_rows){{plan.rows, plan.columns, row_start[plan.rows]},
                                  row_start,
                                  scope_alloc(scope, HOST, row_start[plan.rows], sizeof(int32_t))};
    for (int64_t row = 0; whole->column && row < plan.rows; row++)
        for (int64_t i = generator_row(&plan, row, scratch, column, value) - 1; i >= 0; i--)
            whole->column[row_start[row] + i] = (int32_t)column[i];
    return whole->column ? whole : NULL;
}

int32_t *partition_list_rows(const int32_t *owners, int64_t rows, int parts, int64_t **starts,
                             struct scope *scope)
{
    int32_t *list = scope_alloc(scope, HOST, rows, sizeof *list);
    int64_t *next = *starts = scope_alloc_zeroed(scope, HOST, parts + 2, sizeof *next);
    if (!list || !next)
        return NULL;
    for (int64_t row = 0; row < rows; row++)
        next[owners[row] + 2]++;
    for (int part = 0; part < parts; part++)
        next[part + 2] += next[part + 1];
    for (int64_t row = 0; row < rows; row++)
        list[next[owners[row] + 1]++] = (int32_t)row;
    return list;
}

static void measure_halos(struct partition *partition, const struct stored_rows *whole, int parts,
                          struct error *error)
{
    const struct matrix_shape shape = partition->shape = whole->shape;
    struct scope scope = {.error = error};
    int64_t *starts = NULL;
    const int32_t *rows =
        partition_list_rows(partition->owners, shape.rows, parts, &starts, &scope);
    /* The last part that needed each column, and each other part, counted from 1. */
    int *column_user = scope_alloc_zeroed(&scope, HOST, shape.columns, sizeof(int));
    int *owner_user = scope_alloc_zeroed(&scope, HOST, parts, sizeof(int));
    for (int part = 0; part < parts && rows && !error_status(error); part++) {
        struct halo_size halo = {.part = part};
        for (const int32_t *row = rows + starts[part]; row < rows + starts[part + 1]; row++)
            for (int64_t i = whole->row_start[*row]; i < whole->row_start[*row + 1]; i++) {
                const int32_t column = whole->column[i];
                const int64_t owner = shape.rows == shape.columns
                                          ? partition->owners[column]
                                          : span_part_of(shape.columns, parts, column);
                if (owner == part)
                    continue;
                halo.elements += column_user[column] != part + 1;
                halo.neighbours += owner_user[owner] != part + 1;
                column_user[column] = owner_user[owner] = part + 1;
            }
        halo_size_take(&partition->halo, halo);
    }
    scope_close(&scope);
}

/* METIS takes seconds, so its partitions last as long as the cache. */
struct known_partition {
    struct known_partition *next;
    const struct file_facts *file; /* NULL for a generator */
    struct matrix_spec spec;
    int parts;
    struct partition partition;
    int32_t owners[];
};

static bool is_same_graph(const struct known_partition *a, const struct known_partition *b)
{
    return a->file == b->file && a->parts == b->parts && a->spec.seed == b->spec.seed &&
           a->spec.transpose == b->spec.transpose &&
           (a->file || (a->spec.generator == b->spec.generator && a->spec.size == b->spec.size));
}

static void partition_graph(struct partition *partition, const struct matrix_spec *spec, int parts,
                            struct scope *scope)
{
    const enum file_use use = spec->transpose ? FILE_TRANSPOSED : FILE_AS_STORED;
    const struct known_partition wanted = {
        spec->cache->partitions,
        spec->path ? file_cache_facts(spec->cache, spec->path, use, scope->error) : NULL, *spec,
        parts};
    for (const struct known_partition *known = wanted.next; known; known = known->next)
        if (is_same_graph(known, &wanted)) {
            *partition = known->partition;
            return;
        }
    const struct stored_rows *whole = open_whole(spec, scope);
    struct known_partition *made =
        whole ? malloc(sizeof *made + (size_t)whole->shape.rows * sizeof(int32_t)) : NULL;
    const double start = omp_get_wtime();
    if (!made || metis_partition(whole, parts, spec->seed, made->owners, scope->error)) {
        error_set(scope->error, "out of host memory");
        free(made);
        return;
    }
    partition->time_us = round(1e6 * (omp_get_wtime() - start));
    partition->owners = made->owners;
    measure_halos(partition, whole, parts, scope->error);
    *made = wanted;
    made->partition = *partition;
    spec->cache->partitions = made;
}

/* A partition that has `owners`. They may belong to `scope`. */
static void make_table(struct partition *partition, const struct matrix_spec *spec, int parts,
                       struct scope *scope)
{
    if (partition->kind == PARTITION_GRAPH) {
        partition_graph(partition, spec, parts, scope);
        return;
    }
    const struct stored_rows *whole = open_whole(spec, scope);
    int32_t *owners = whole ? scope_alloc(scope, HOST, whole->shape.rows, sizeof *owners) : NULL;
    if (!owners)
        return;
    const struct matrix_shape shape = whole->shape;
    if (partition->kind == PARTITION_FILE)
        partition_file_read(spec->partition_path, shape.rows, parts, owners, scope->error);
    else /* the rule of partition_rows, for each row */
        for (int64_t row = 0; row < shape.rows; row++)
            owners[row] =
                (int32_t)(shape.entries == 0 ? span_part_of(shape.rows, parts, row)
                          : whole->row_start[row] == shape.entries
                              ? parts - 1
                              : span_part_of(shape.entries, parts, whole->row_start[row]));
    partition->owners = owners;
    if (!error_status(scope->error))
        measure_halos(partition, whole, parts, scope->error);
}

int partition_check(const struct matrix_spec *spec, int parts, struct error *error)
{
    if (spec->partition != PARTITION_FILE)
        return 0;
    if (!spec->path)
        return error_set(error, "a partition file needs a matrix file; use blocks, graph or rows");
    return partition_file_read(spec->partition_path, matrix_estimate(spec).rows, parts, NULL,
                               error);
}

/* A thick slab of a Laplacian needs its bandwidth from each side, or up to a line less. */
static struct halo_size halo_of_slabs(const struct matrix_spec *spec, int parts)
{
    const struct generator_plan plan = generator_make_plan(spec);
    const int sides = parts > 2 ? 2 : 1;
    const bool is_known = is_grid(spec) && plan.rows / parts >= 2 * plan.bandwidth;
    return is_known ? (struct halo_size){sides * plan.bandwidth, sides}
                    : (struct halo_size){-1, -1};
}

int partition_describe(struct partition *partition, const struct matrix_spec *spec, int parts,
                       struct error *error)
{
    if (choose_kind(partition, spec, parts, error) || parts == 1)
        return error_status(error);
    struct scope scope = {.error = error};
    const bool is_large = !spec->path && partition->shape.entries > MAX_DESCRIBED_ENTRIES;
    if (partition->kind == PARTITION_BLOCKS)
        cut_grid(partition, spec, parts);
    else if (partition->kind == PARTITION_ROWS && is_large)
        partition->halo = halo_of_slabs(spec, parts);
    else if (is_large)
        partition->halo = (struct halo_size){-1, -1};
    else
        make_table(partition, spec, parts, &scope);
    scope_close(&scope);
    partition->owners = NULL;
    return error_status(error);
}

static int owner_in_table(const void *owners, int64_t row)
{
    return ((const int32_t *)owners)[row];
}

/* Rank 0 makes the table, and every rank gets a copy. */
static int spread_table(struct partition *partition, struct scope *scope, const struct team *team,
                        const struct matrix_spec *spec)
{
    struct scope scratch = {.error = scope->error};
    if (team->rank == 0)
        make_table(partition, spec, team->parts, &scratch);
    team_await(team, partition, sizeof *partition);
    int32_t *owners = scope_alloc(scope, HOST, partition->shape.rows, sizeof *owners);
    if (team_spread_error(team, scope->error) == 0) {
        if (team->rank == 0)
            memory_copy(HOST, owners, partition->owners,
                        (size_t)partition->shape.rows * sizeof *owners);
        MPI_Bcast(owners, (int)partition->shape.rows, MPI_INT32_T, 0, team->comm);
    }
    partition->owners = owners;
    scope_close(&scratch);
    return error_status(scope->error);
}

/* Returns the number of a part's rows, and lists them in ascending order unless `list` is NULL. */
static int64_t list_part(const struct partition *partition, int part, int64_t *list)
{
    int64_t count = 0;
    if (partition->kind != PARTITION_BLOCKS) {
        for (int64_t row = 0; row < partition->shape.rows;
             count += partition->owners[row++] == part)
            if (list && partition->owners[row] == part)
                list[count] = row;
        return count;
    }
    const struct box box = grid_box(&partition->grid, part);
    const int64_t side = partition->grid.points[0];
    for (int64_t z = box.along[2].first; list && z < span_end(box.along[2]); z++)
        for (int64_t y = box.along[1].first; y < span_end(box.along[1]); y++)
            for (int64_t x = box.along[0].first; x < span_end(box.along[0]); x++)
                list[count++] = (z * side + y) * side + x;
    return box_points(box);
}

int partition_open(struct partition *partition, struct layout *layout, struct scope *scope,
                   const struct team *team, const struct matrix_spec *spec)
{
    /* Only rank 0 reads a file. */
    if (team->rank == 0)
        choose_kind(partition, spec, team->parts, scope->error);
    if (team->rank == 0 && partition->kind == PARTITION_FILE && team->parts > team->size)
        error_skip(scope->error, "a partition file fits one rank count; use partition: graph");
    team_await(team, partition, sizeof *partition);
    if (team_spread_error(team, scope->error) || partition->kind == PARTITION_ROWS)
        return error_status(scope->error);
    if (partition->kind == PARTITION_BLOCKS)
        cut_grid(partition, spec, team->parts);
    else if (spread_table(partition, scope, team, spec))
        return -1;

    const bool is_cut = partition->kind == PARTITION_BLOCKS;
    const int part =
        team_takes_heaviest_part(team, team->rank) ? partition->halo.part : team_part(team);
    const int64_t count = list_part(partition, part, NULL);
    int64_t *list = count <= RB_CSR_MAX ? scope_alloc(scope, HOST, count, sizeof *list) : NULL;
    *layout =
        (struct layout){partition->shape.rows,
                        count,
                        .part = part,
                        .global = list,
                        .owner_of = is_cut ? grid_owner : owner_in_table,
                        .owners = is_cut ? (const void *)&partition->grid : partition->owners};
    if (list) {
        list_part(partition, part, list);
        layout_index_list(layout, scope);
    } else {
        error_skip(scope->error,
                   "a rank would hold %" PRId64 " rows, and the limit is %d; use more ranks", count,
                   RB_CSR_MAX);
    }
    return team_agree(team, scope->error);
}
