/*
 * Properties of the partition and the split, on every rank count up to the job's: each rank holds
 * its part against the whole matrix, which it opens alone. test_matrix_split.py runs this under
 * mpirun. The GPU's memory is mocked, to test the way through the staging buffers.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/core/gpu.h"
#include "kernels/distributed/split.h"
#include "kernels/matrices/files/market.h"
#include "kernels/matrices/files/vector_file.h"
#include "kernels/matrices/matrix.h"
#include "tests/unit/seeded.h"
#include "tests/unit/with_mpi.h"

static struct team world, alone;
static struct gpu mock_gpu;
static struct file_cache cache;
static char path[] = "/tmp/rankbench-split-XXXXXX";

void *gpu_alloc(const struct gpu *gpu, size_t bytes)
{
    (void)gpu;
    return malloc(bytes);
}

void gpu_free(void *memory)
{
    free(memory);
}

void gpu_free_pinned(void *memory)
{
    free(memory);
}

void gpu_copy(struct gpu *gpu, enum stream_id stream, void *target, const void *source,
              size_t bytes)
{
    (void)gpu, (void)stream;
    memcpy(target, source, bytes);
}

void gpu_set(struct gpu *gpu, void *target, int byte, size_t bytes)
{
    (void)gpu;
    memset(target, byte, bytes);
}

void gpu_synchronize(struct gpu *gpu, enum stream_id stream)
{
    (void)gpu, (void)stream;
}

struct whole {
    struct matrix_shape shape;
    int64_t *row_start, *column;
    double *value;
    int64_t next_row, longest_row;
};

static void keep_chunk(const struct row_chunk *chunk, void *visitor)
{
    struct whole *whole = visitor;
    assert_int_equal(chunk->rows.first, whole->next_row);
    for (int64_t row = 0; row < chunk->rows.count; row++) {
        int64_t at = whole->row_start[whole->next_row];
        for (int64_t i = chunk->row_start[row]; i < chunk->row_start[row + 1]; i++, at++) {
            assert_true(i == chunk->row_start[row] || chunk->column[i - 1] < chunk->column[i]);
            assert_in_range(chunk->column[i], 0, whole->shape.columns - 1);
            whole->column[at] = chunk->column[i];
            whole->value[at] = chunk->value[i];
        }
        whole->longest_row = max_i64(whole->longest_row, at - whole->row_start[whole->next_row]);
        whole->row_start[++whole->next_row] = at;
    }
}

static struct whole open_whole(struct scope *scope, const struct matrix_spec *spec)
{
    struct matrix matrix;
    assert_int_equal(matrix_open(&matrix, scope, &alone, spec), 0);
    struct whole whole = {matrix.shape,
                          scope_new(scope, (size_t)(matrix.shape.rows + 1) * sizeof(int64_t)),
                          scope_alloc(scope, HOST, matrix.shape.entries, sizeof(int64_t)),
                          scope_alloc(scope, HOST, matrix.shape.entries, sizeof(double))};
    assert_int_equal(matrix_visit(&matrix, keep_chunk, &whole, scope->error), 0);
    assert_int_equal(whole.next_row, matrix.shape.rows);
    assert_int_equal(whole.row_start[whole.next_row], matrix.shape.entries);
    return whole;
}

static void expect_tiling(const struct team *team, struct span part, int64_t total)
{
    int64_t end = 0;
    MPI_Scan(&part.count, &end, 1, MPI_INT64_T, MPI_SUM, team->comm);
    assert_true(part.count >= 0);
    assert_int_equal(span_end(part), end);
    assert_int_equal(team_count(team, part.count), total);
}

/* Each row has one owner, on which all ranks agree. */
static void expect_lists(const struct team *team, struct scope *scope, const struct matrix *matrix,
                         const struct whole *whole)
{
    const struct layout *rows = &matrix->rows;
    int64_t count = 0, entries = 0;
    int *holders = scope_new(scope, (size_t)rows->total * sizeof *holders);
    for (int64_t row = 0; row < rows->total; row++) {
        const bool is_own = rows->owner_of(rows->owners, row) == team->rank;
        holders[row] = is_own;
        assert_int_equal(layout_local(rows, row), is_own ? count : -1);
        assert_true(!is_own || matrix_row(matrix, count++) == row);
        entries += is_own * (whole->row_start[row + 1] - whole->row_start[row]);
    }
    assert_int_equal(rows->count, count);
    assert_int_equal(matrix->entries, entries);
    MPI_Allreduce(MPI_IN_PLACE, holders, (int)rows->total, MPI_INT, MPI_SUM, team->comm);
    for (int64_t row = 0; row < whole->shape.rows; row++)
        assert_int_equal(holders[row], 1);
}

static void expect_consecutive(const struct team *team, const struct matrix *matrix,
                               const struct whole *whole)
{
    expect_tiling(team, matrix->rows.range, whole->shape.rows);
    expect_tiling(team, matrix->columns.range, whole->shape.columns);
    if (whole->shape.rows == whole->shape.columns)
        assert_memory_equal(&matrix->columns.range, &matrix->rows.range, sizeof matrix->rows.range);
    assert_int_equal(matrix->entries, whole->row_start[span_end(matrix->rows.range)] -
                                          whole->row_start[matrix->rows.range.first]);
    assert_true(llabs(matrix->entries - team_span(team, whole->shape.entries).count) <=
                whole->longest_row);
}

static void expect_parts(const struct split_matrix *split, struct scope *scope,
                         const struct matrix *matrix, const struct whole *whole)
{
    const struct csr *local = &split->local, *remote = &split->remote;
    bool *used = scope_new(scope, (size_t)remote->columns);
    int32_t local_at = 0, remote_at = 0, boundary = 0, ghosts = 0;
    for (int32_t row = 0; row < local->rows; row++) {
        const int64_t global = matrix_row(matrix, row);
        const int32_t remote_before = remote_at;
        double diagonal = 0;
        assert_int_equal(local->row_start[row], local_at);
        for (int64_t i = whole->row_start[global]; i < whole->row_start[global + 1]; i++) {
            const int64_t column = whole->column[i], own = layout_local(&matrix->columns, column);
            const double value = dtype_round(local->dtype, whole->value[i]);
            if (split->diagonal && column == global) {
                diagonal = value;
            } else if (own >= 0) {
                assert_int_equal(local->column[local_at], own);
                assert_true(dtype_load(local->dtype, local->value, local_at++) == value);
            } else {
                const struct halo *halo = &split->halo;
                const int64_t ghost =
                    sorted_count_below(halo->ghost_columns, halo->ghost_count, column);
                assert_int_equal(split->local_before[remote_at], local_at);
                const int32_t at = split->given_order[remote_at++];
                assert_in_range(at, remote_before, remote->row_start[boundary + 1] - 1);
                assert_true(at == remote_before || remote->column[at - 1] < remote->column[at]);
                assert_int_equal(halo->ghost_columns[ghost], column);
                assert_int_equal(remote->column[at], halo->ghost_slots[ghost]);
                ghosts += !used[remote->column[at]];
                used[remote->column[at]] = true;
                assert_true(dtype_load(remote->dtype, remote->value, at) == value);
            }
        }
        assert_true(!split->diagonal || dtype_load(local->dtype, split->diagonal, row) == diagonal);
        if (remote_at > remote_before) {
            assert_int_equal(remote->row_start[boundary], remote_before);
            assert_int_equal(split->boundary_rows[boundary++], row);
        }
    }
    const int64_t found[] = {
        local->rows,  local->columns,  local->entries,  local->row_start[local->rows],
        remote->rows, remote->columns, remote->entries, remote->row_start[remote->rows]};
    const int64_t right[] = {
        matrix->rows.count, matrix->columns.count, local_at, local_at, boundary, ghosts, remote_at,
        remote_at};
    assert_memory_equal(found, right, sizeof right);
    assert_true(split->boundary_rows && split->halo.send_index && remote->column && remote->value);
}

/* With x[j] = j, the messages and the reference's way both bring each ghost its column. */
static void expect_ghosts(const struct split_matrix *split, struct scope *scope,
                          const struct team *team, const struct matrix *matrix)
{
    const enum dtype dtype = split->local.dtype;
    double *own = scope_alloc(scope, HOST, matrix->columns.count, sizeof *own);
    double *fetched = scope_alloc(scope, HOST, split->remote.columns, sizeof *fetched);
    char *packed = scope_alloc(scope, HOST, split->halo.send_count, dtype_size(dtype));
    char *ghosts = scope_new(scope, (size_t)split->remote.columns * dtype_size(dtype));
    for (int64_t i = 0; i < matrix->columns.count; i++)
        own[i] = (double)layout_global(&matrix->columns, i);
    for (int64_t i = 0; i < split->halo.send_count; i++)
        dtype_store(dtype, packed, i, own[split->halo.send_index[i]]);
    for (int i = 0; i < split->halo.message_count; i++) {
        const struct message *m = &split->halo.messages[i];
        assert_true(m->peer != team->rank && (i == 0 || m[-1].peer < m->peer));
        assert_true(m->send_bytes + m->receive_bytes > 0);
        MPI_Sendrecv(packed + m->send_offset, (int)m->send_bytes, MPI_BYTE, m->peer, 0,
                     ghosts + m->receive_offset, (int)m->receive_bytes, MPI_BYTE, m->peer, 0,
                     team->comm, MPI_STATUS_IGNORE);
    }
    assert_int_equal(
        halo_fetch_ghosts(&split->halo, &matrix->columns, team, own, fetched, scope->error), 0);
    assert_int_equal(team_count(team, split->halo.send_count),
                     team_count(team, split->remote.columns));
    for (int64_t i = 0; i < split->remote.columns; i++) {
        const int32_t slot = split->halo.ghost_slots[i];
        assert_true(i == 0 || split->halo.ghost_columns[i - 1] < split->halo.ghost_columns[i]);
        assert_true(dtype_load(dtype, ghosts, slot) == (double)split->halo.ghost_columns[i]);
        assert_true(fetched[slot] == (double)split->halo.ghost_columns[i]);
    }
}

/* What `plan` tells without MPI. */
static void expect_description(const struct split_matrix *split, const struct team *team,
                               const struct matrix_spec *spec)
{
    struct partition described;
    int neighbours = 0;
    for (int i = 0; i < split->halo.message_count; i++)
        neighbours += split->halo.messages[i].receive_bytes > 0;
    assert_int_equal(partition_describe(&described, spec, team->size, &(struct error){0}), 0);
    assert_int_equal(described.halo.elements, team_max(team, (double)split->halo.ghost_count));
    assert_int_equal(described.halo.neighbours, team_max(team, neighbours));
}

/* Every rank makes the same draws, also one that sits this case out. */
static void expect_split(const struct matrix_spec *spec, int ranks)
{
    struct split_options options = {draw_below(2) ? &mock_gpu : HOST,
                                    draw_below(2) ? DTYPE_F32 : DTYPE_F64, draw_below(2), 64};
    const enum partition_kind kinds[] = {PARTITION_ROWS, PARTITION_AUTO, PARTITION_GRAPH};
    const enum partition_kind kind = kinds[draw_below(COUNT_OF(kinds))];
    MPI_Comm comm;
    MPI_Comm_split(world.comm, world.rank < ranks, 0, &comm);
    if (world.rank < ranks) {
        const struct team team = team_of(comm);
        struct error error = {ERROR_NONE};
        struct scope scope = {.error = &error};
        const struct whole whole = open_whole(&scope, spec);
        options.diagonal_apart &= whole.shape.rows == whole.shape.columns;
        struct matrix matrix;
        struct split_matrix split;
        const bool has_graph = metis_is_built() && whole.shape.rows == whole.shape.columns;
        struct matrix_spec parted = *spec;
        parted.cache = &cache;
        parted.partition = kind == PARTITION_GRAPH && !has_graph ? PARTITION_ROWS : kind;
        assert_int_equal(matrix_open(&matrix, &scope, &team, &parted), 0);
        assert_memory_equal(&matrix.shape, &whole.shape, sizeof whole.shape);
        if (matrix.partition.kind == PARTITION_ROWS)
            expect_consecutive(&team, &matrix, &whole);
        else
            expect_lists(&team, &scope, &matrix, &whole);
        assert_int_equal(matrix_split(&matrix, &split, &scope, &team, &options), 0);
        assert_int_equal(split.diagonal != NULL, options.diagonal_apart);
        expect_parts(&split, &scope, &matrix, &whole);
        expect_ghosts(&split, &scope, &team, &matrix);
        expect_description(&split, &team, &parted);
        scope_close(&scope);
    }
    MPI_Comm_free(&comm);
}

static void splits_generated_matrices(void **state)
{
    (void)state;
    for (int round = 0; round < 200; round++) {
        const int64_t size = 1 + draw_below(INT64_C(1) << draw_below(13));
        const struct matrix_spec spec = {NULL, round % 5, size, draw_below(2), draw_bits()};
        expect_split(&spec, 1 + (int)draw_below(world.size));
    }
}

static void splits_across_chunks(void **state)
{
    (void)state;
    expect_split(&(struct matrix_spec){NULL, GENERATOR_POWERLAW, 170000}, world.size > 1 ? 2 : 1);
    expect_split(&(struct matrix_spec){NULL, GENERATOR_LAPLACE2D, 300000, true}, 1);
}

/* Rectangular or square; empty, even, or with most entries in one row. Every rank has a copy. */
static void splits_files(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++) {
        const int rows = 1 + (int)draw_below(round % 4 ? 12 : 900);
        const int columns = round % 2 ? rows : 1 + (int)draw_below(300);
        const int entries = round % 10 == 3 ? 0 : (int)draw_below(4 * (int64_t)rows) + 1;
        const int heavy_row = draw_below(2) ? (int)draw_below(rows) : -1;
        char name[sizeof path + 16];
        snprintf(name, sizeof name, "%s-%d", path, round);
        FILE *file = fopen(name, "w");
        assert_non_null(file);
        fprintf(file, "%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n%%%*s\n", rows,
                columns, entries, 100 * round, "");
        for (int i = 0; i < entries; i++) {
            const int row = heavy_row >= 0 && i % 4 ? heavy_row : (int)draw_below(rows);
            fprintf(file, "%d %d %d.1\n", row + 1, (int)draw_below(columns) + 1, i);
        }
        fclose(file);
        const struct matrix_spec spec = {name, .transpose = draw_below(2), &cache};
        expect_split(&spec, 1 + (int)draw_below(world.size));
        unlink(name);
    }
}

static void transposes_laplacians(void **state)
{
    (void)state;
    for (int generator = GENERATOR_LAPLACE2D; generator <= GENERATOR_LAPLACE3D27; generator++) {
        struct scope scope = {.error = &(struct error){ERROR_NONE}};
        struct matrix_spec spec = {NULL, generator, 64, true, 5};
        const struct whole plain = open_whole(&scope, &spec);
        spec.transpose = true;
        const struct whole transposed = open_whole(&scope, &spec);
        int64_t *next = transposed.row_start, negative = 0, unlike_mirror = 0;
        for (int64_t row = 0; row < plain.shape.rows; row++)
            for (int64_t i = plain.row_start[row]; i < plain.row_start[row + 1]; i++) {
                const int64_t at = next[plain.column[i]]++;
                assert_int_equal(transposed.column[at], row);
                assert_true(transposed.value[at] == plain.value[i] && plain.value[i] != 0);
                negative += plain.value[i] < 0;
                unlike_mirror += plain.value[i] != plain.value[at];
            }
        assert_in_range(negative, plain.shape.entries / 3, 2 * plain.shape.entries / 3);
        assert_int_equal(unlike_mirror, plain.shape.entries - plain.shape.rows);
        scope_close(&scope);
    }
}

static void estimates_generators(void **state)
{
    (void)state;
    for (int generator = GENERATOR_LAPLACE2D; generator <= GENERATOR_POWERLAW; generator++) {
        struct scope scope = {.error = &(struct error){ERROR_NONE}};
        const struct matrix_spec spec = {NULL, generator, 100000};
        struct matrix matrix;
        assert_int_equal(matrix_open(&matrix, &scope, &world, &spec), 0);
        assert_int_equal(matrix_estimate(&spec).rows, matrix.shape.rows);
        assert_in_range(matrix_estimate(&spec).entries, matrix.shape.entries * 8 / 10,
                        matrix.shape.entries * 12 / 10);
        scope_close(&scope);
    }
}

static void vectors_survive_a_file(void **state)
{
    (void)state;
    const int64_t lengths[] = {1, 3, 50000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct error error = {ERROR_NONE};
        struct scope scope = {.error = &error};
        const struct span part = team_span(&world, lengths[i]);
        double *values = scope_alloc(&scope, HOST, part.count, sizeof *values);
        double *back = scope_new(&scope, (size_t)part.count * sizeof *back);
        for (int64_t j = 0; j < part.count; j++)
            values[j] = random_unit(DTYPE_F64, random_bits(1, part.first + j)) - 0.5;
        struct vector_draft *draft = vector_draft_open(path, &world, &scope);
        assert_non_null(draft);
        const struct vector_comment none = {""};
        assert_int_equal(vector_draft_publish(draft, &world, part, values, none, &error), 0);
        assert_int_equal(vector_file_read(path, &world, part, back, &error), 0);
        assert_memory_equal(back, values, (size_t)part.count * sizeof *back);
        if (world.rank == 0) {
            assert_int_equal(vector_file_check(&cache, path, lengths[i], &error), 0);
            assert_int_equal(vector_file_check(&cache, path, 2, &error), -1);
            assert_non_null(strstr(error.text, "but 2 are needed"));
        }
        error.kind = ERROR_NONE;
        assert_null(vector_draft_open("/tmp", &world, &scope));
        assert_string_equal(error.text, "cannot write /tmp: it is not a regular file");
        scope_close(&scope);
    }
}

static void reads_a_sparse_row_as_a_vector(void **state)
{
    (void)state;
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("%%MatrixMarket matrix coordinate integer general\n1 4 2\n1 4 7\n1 2 5\n", file);
    fclose(file);
    const double right[] = {0, 5, 0, 7};
    double values[] = {1, 1, 1, 1};
    const struct span part = team_span(&world, COUNT_OF(right));
    assert_int_equal(vector_file_read(path, &world, part, values, &(struct error){ERROR_NONE}), 0);
    assert_memory_equal(values, right + part.first, (size_t)part.count * sizeof *right);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_generated_matrices),
        cmocka_unit_test(splits_across_chunks),
        cmocka_unit_test(splits_files),
        cmocka_unit_test(transposes_laplacians),
        cmocka_unit_test(estimates_generators),
        cmocka_unit_test(vectors_survive_a_file),
        cmocka_unit_test(reads_a_sparse_row_as_a_vector),
    };
    if (close(mkstemp(path)))
        return EXIT_FAILURE;
    start_mpi();
    world = team_of(MPI_COMM_WORLD);
    alone = team_of(MPI_COMM_SELF);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    unlink(path);
    return failures;
}
