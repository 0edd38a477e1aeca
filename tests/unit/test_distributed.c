/*
 * Layouts that are not consecutive, with the SpMV and CG over them, and the algorithms of the
 * allreduce, in host memory.
 * test_matrix_split.py runs this under mpirun.
 */
#include <stdlib.h>
#include <string.h>

#include "kernels/workloads/cg/cg.h"
#include "tests/unit/definite.h"
#include "tests/unit/seeded.h"
#include "tests/unit/with_mpi.h"

enum { ROWS = 3000 };

static struct network network;

struct fixture {
    enum definite_kind kind;
    int64_t rows, list[ROWS];
    int count;
    double inverse_diagonal[ROWS];
    struct error error;
    struct scope scope;
    struct split_matrix split;
    struct rb_dist_matrix matrix;
    struct rb_dist_spmv_plan spmv;
};

/* A row at a time, which is the hardest on the builder. */
static int visit_rows(const void *state, chunk_visitor *visit, void *visitor, struct error *error)
{
    const struct fixture *fixture = state;
    for (int i = 0; i < fixture->count; i++) {
        int64_t columns[MAX_ROW_LENGTH];
        double values[MAX_ROW_LENGTH];
        const int64_t starts[] = {
            0, definite_row(fixture->kind, fixture->rows, fixture->list[i], columns, values)};
        visit(&(struct row_chunk){{i, 1}, starts, columns, values}, visitor);
    }
    return error_status(error);
}

static struct fixture *open_fixture(enum definite_kind kind, int64_t rows, uint64_t seed)
{
    const struct team *team = &network.job;
    struct fixture *f = calloc(1, sizeof *f);
    *f = (struct fixture){kind, rows, .scope.error = &f->error};
    f->count = definite_rows_of(seed, rows, team->size, team->rank, f->list);
    for (int i = 0; i < f->count; i++)
        f->inverse_diagonal[i] = 1 / definite_diagonal(kind, rows, f->list[i]);
    struct row_source source = {.entries = (int64_t)f->count * MAX_ROW_LENGTH,
                                .column_range = {0, rows},
                                1,
                                MAX_ROW_LENGTH,
                                visit_rows,
                                f};
    assert_int_equal(layout_from_list(&source.rows, &f->scope, team, f->list, f->count), 0);
    source.columns = source.rows;
    assert_int_equal(
        split_build(&f->split, &f->scope, team, &source, &(struct split_options){HOST, DTYPE_F64}),
        0);

    struct rb_comm *comm = comm_open(&network, team, HOST, &(struct rb_comm_options){0}, &f->error);
    const struct halo *halo = &f->split.halo;
    f->matrix = (struct rb_dist_matrix){comm, &f->split, .move_on_host = indexed_move_on_cpu};
    f->matrix.exchange = exchange_create(comm, &f->scope, halo->messages, halo->message_count);
    f->matrix.packed = comm_alloc(comm, &f->scope, halo->send_count, sizeof(double));
    f->matrix.ghosts = comm_alloc(comm, &f->scope, halo->ghost_count, sizeof(double));
    f->matrix.remote_sums = comm_alloc(comm, &f->scope, f->split.remote.rows, sizeof(double));
    f->spmv = (struct rb_dist_spmv_plan){
        &f->matrix, {&f->split.local, HOST, spmv_on_cpu}, {&f->split.remote, HOST, spmv_on_cpu}};
    return f;
}

static void close_fixture(struct fixture *f)
{
    assert_int_equal(error_status(&f->error), 0);
    scope_close(&f->scope);
    comm_close(f->matrix.comm);
    free(f);
}

static void multiplies_under_any_layout(void **state)
{
    (void)state;
    for (int round = 0; round < 40; round++) {
        struct fixture *f =
            open_fixture(round % 2, 1 + draw_below(round < 20 ? 12 : ROWS), round / 2);
        double whole[ROWS], x[ROWS], y[ROWS];
        for (int64_t row = 0; row < f->rows; row++)
            whole[row] = (double)row;
        for (int i = 0; i < f->count; i++)
            x[i] = whole[f->list[i]];
        dist_spmv_run(&f->spmv, x, y);
        for (int i = 0; i < f->count; i++)
            assert_true(y[i] == definite_product(f->kind, f->rows, f->list[i], whole));
        close_fixture(f);
    }
}

static int divide_by_diagonal(void *data, const void *r, void *u, rb_stream stream)
{
    (void)stream;
    const struct fixture *f = data;
    for (int i = 0; i < f->count; i++)
        ((double *)u)[i] = f->inverse_diagonal[i] * ((const double *)r)[i];
    return 0;
}

static int64_t iterations_to_solve(struct fixture *f, struct rb_cg_options options)
{
    struct rb_cg_plan plan = {.spmv = f->spmv};
    double b[ROWS], x[ROWS], whole[ROWS] = {0};
    for (int i = 0; i < f->count; i++)
        b[i] = definite_b(f->list[i]);
    assert_int_equal(cg_init(&plan, &f->scope, (struct cg_kernels){cg_pass_cpu}, &options), 0);
    cg_solve(&plan, &(struct rb_cg_system){b, x, 1e-10, 1000}, true);
    const struct rb_cg_result result = cg_result(&plan);
    for (int i = 0; i < f->count; i++)
        whole[f->list[i]] = x[i];
    MPI_Allreduce(MPI_IN_PLACE, whole, ROWS, MPI_DOUBLE, MPI_SUM, network.job.comm);
    assert_int_equal(result.stop, RB_CG_CONVERGED);
    assert_true(fabs(definite_residual(f->kind, f->rows, whole) - result.residual) < 1e-11);
    return result.iterations;
}

static void a_callers_preconditioner_acts_like_the_built_in_one(void **state)
{
    (void)state;
    struct fixture *f = open_fixture(DEFINITE_BAND, ROWS, 5);
    for (int algorithm = RB_CG_CLASSIC; algorithm <= RB_CG_PIPELINED; algorithm++) {
        const struct rb_cg_options jacobi = {algorithm, RB_CG_JACOBI, .recompute_every = 20,
                                             f->inverse_diagonal};
        const struct rb_cg_options custom = {algorithm, RB_CG_CUSTOM,       .recompute_every = 20,
                                             NULL,      divide_by_diagonal, f};
        const int64_t expected = iterations_to_solve(f, jacobi);
        assert_in_range(iterations_to_solve(f, custom), expected - 1, expected + 1);
        assert_true(iterations_to_solve(f, (struct rb_cg_options){algorithm}) > 3 * expected / 2);
    }
    close_fixture(f);
}

static void refuses_lists_that_are_no_permutation(void **state)
{
    (void)state;
    const struct team *team = &network.job;
    const int64_t total = 2 * (int64_t)team->size;
    const int64_t wrong_rows[] = {-1, total, 0, total - 2};
    for (size_t i = 0; i < COUNT_OF(wrong_rows); i++) {
        struct error error = {0};
        struct scope scope = {.error = &error};
        struct layout layout;
        const int64_t first = 2 * (int64_t)team->rank;
        const int64_t list[] = {first, team->rank == team->size - 1 ? wrong_rows[i] : first + 1};
        assert_int_equal(layout_from_list(&layout, &scope, team, list, 2), -1);
        assert_int_equal(error_to_status(&error), RB_ERROR_ROW_INDEX);
        scope_close(&scope);
    }
}

/* The magnitudes differ so much that another order of the ranks gives other bits. */
static void store_term(enum dtype dtype, void *terms, int64_t index, int rank)
{
    const uint64_t bits = (uint64_t)(index * 31 + rank + 1) * 0x9e3779b97f4a7c15U;
    if (dtype == DTYPE_I64)
        ((int64_t *)terms)[index] = (int64_t)bits / 64;
    else
        dtype_store(dtype, terms, index,
                    (int32_t)(bits >> 32) / (dtype == DTYPE_I32 ? 64 : 3.0 + (double)(bits % 997)));
}

static void *sums_in_rank_order(struct scope *scope, enum dtype dtype, int64_t count)
{
    void *sums = scope_alloc_zeroed(scope, HOST, count, dtype_size(dtype));
    void *terms = scope_alloc(scope, HOST, count, dtype_size(dtype));
    for (int rank = 0; rank < network.job.size; rank++)
        for (int64_t i = 0; i < count; i++) {
            store_term(dtype, terms, i, rank);
            if (dtype == DTYPE_I64)
                ((int64_t *)sums)[i] += ((int64_t *)terms)[i];
            else /* rounding a sum of two floats twice is the same as rounding it once */
                dtype_store(dtype, sums, i,
                            dtype_load(dtype, sums, i) + dtype_load(dtype, terms, i));
        }
    return sums;
}

enum call { AT_ONCE, IN_PLACE, BEGUN, TO_HOST, CALLS };

static void check_sums(struct rb_comm *comm, enum dtype dtype, int64_t count)
{
    struct scope scope = {.error = comm->error};
    const size_t bytes = (size_t)count * dtype_size(dtype);
    const void *expected = sums_in_rank_order(&scope, dtype, count);
    char *send = comm_alloc(comm, &scope, 1, bytes + 1);
    char *other = comm_alloc(comm, &scope, 1, bytes + 1);
    for (int call = 0; call < (count > COMM_SHORT ? TO_HOST : CALLS); call++) {
        char *receive = call == IN_PLACE ? send : other;
        const struct reduction sum = {send, receive, count, dtype, COMM_SUM};
        memory_set(HOST, receive, 'x', bytes + 1);
        for (int64_t i = 0; i < count; i++)
            store_term(dtype, send, i, network.job.rank);
        if (call == BEGUN) {
            comm_allreduce_begin(comm, &sum);
            comm_allreduce_progress(comm);
            comm_allreduce_end(comm);
        } else if (call == TO_HOST) {
            comm_allreduce_to_host(comm, &sum, HOST);
        } else {
            comm_allreduce(comm, &sum);
        }
        assert_int_equal(memcmp(receive, expected, bytes), 0);
        assert_int_equal(receive[bytes], 'x');
    }
    scope_close(&scope);
}

static void check_extremes(struct rb_comm *comm)
{
    const int rank = network.job.rank, last = network.job.size - 1;
    for (int op = COMM_MIN; op <= COMM_MAX; op++) {
        double values[] = {rank - 0.5, -rank, rank == last ? NAN : 1};
        comm_allreduce(comm, &(struct reduction){values, values, COUNT_OF(values), DTYPE_F64, op});
        assert_true(values[0] == (op == COMM_MIN ? 0 : last) - 0.5);
        assert_true(values[1] == (op == COMM_MIN ? -last : 0));
        assert_true(isnan(values[2]));
    }
}

static void shots_add_in_rank_order(void **state)
{
    (void)state;
    /* The last takes several pieces under both algorithms, with an uneven end. */
    const int64_t counts[] = {0, 1, 2, 3, 4, 6, 7, 30, COMM_SHORT, 6000, 6001, (1 << 20) + 7};
    for (int algorithm = RB_ALLREDUCE_ONE_SHOT; algorithm <= RB_ALLREDUCE_TWO_SHOT; algorithm++) {
        struct error error = {0};
        struct rb_comm *comm = comm_open(&network, &network.job, HOST,
                                         &(struct rb_comm_options){.algorithm = algorithm}, &error);
        assert_true(comm->ranks == 1 || connection_of(comm)->shots);
        for (int dtype = DTYPE_F32; dtype <= DTYPE_I64; dtype++)
            for (size_t i = 0; i < COUNT_OF(counts); i++)
                check_sums(comm, dtype, counts[i]);
        check_extremes(comm);
        assert_int_equal(error_status(&error), 0);
        comm_close(comm);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multiplies_under_any_layout),
        cmocka_unit_test(a_callers_preconditioner_acts_like_the_built_in_one),
        cmocka_unit_test(refuses_lists_that_are_no_permutation),
        cmocka_unit_test(shots_add_in_rank_order),
    };
    start_mpi();
    network.job = team_of(MPI_COMM_WORLD);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
