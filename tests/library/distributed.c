/* rankbench/distributed.h. Its arguments are the numbers of the halo's and the allreduce's
 * transport. It exits with 77 if they cannot run here. */
#include <pthread.h>
#include <rankbench/distributed.h>
#include <stdio.h>

#include "tests/library/systems.h"

enum { ROWS = 2000, UNAVAILABLE = 77 };

/* Ranks that share a GPU are slow, so the solves are short. */
static const double TOLERANCE = 1e-2;

static int rank, ranks, device;
static struct rb_comm_options transports;
static struct rb_comm *world;

/* This rank's rows of a system. */
struct part {
    int64_t list[ROWS], list_from_1[ROWS];
    struct test_system system;
    struct rb_dist_csr csr;
};

/* An odd seed counts from 1, and gives the rows in host memory. */
static void part_open(struct part *part, MPI_Comm group, enum definite_kind kind, enum dtype dtype,
                      uint64_t seed)
{
    int own = 0, size = 0;
    MPI_Comm_rank(group, &own);
    MPI_Comm_size(group, &size);
    const int count = definite_rows_of(seed, ROWS, size, own, part->list), base = (int)(seed % 2);
    for (int i = 0; i < count; i++)
        part->list_from_1[i] = part->list[i] + 1;
    const struct test_system *s = &part->system;
    part->system = system_new(kind, dtype, ROWS, part->list, count, base);
    part->csr = (struct rb_dist_csr){type_of_dtype(dtype),
                                     count,
                                     s->entries,
                                     base ? s->offsets.host : s->offsets.gpu,
                                     base ? s->columns.host : s->columns.gpu,
                                     base ? s->values.host : s->values.gpu,
                                     seed == 0 ? NULL
                                     : base    ? part->list_from_1
                                               : part->list,
                                     base};
}

static void multiplies_under_any_layout(void **state)
{
    (void)state;
    double whole[ROWS];
    for (int row = 0; row < ROWS; row++)
        whole[row] = definite_b(row);
    for (int round = 0; round < 6; round++) {
        struct part part;
        struct rb_dist_matrix *matrix = NULL;
        struct rb_dist_spmv_plan *plan = NULL;
        part_open(&part, MPI_COMM_WORLD, round % 2, round < 3 ? DTYPE_F64 : DTYPE_F32, round % 3);
        OK(rb_dist_matrix_create(&matrix, world, &part.csr, NULL));
        OK(rb_dist_spmv_plan_create(&plan, matrix, NULL, NULL));
        OK(rb_dist_spmv(plan, part.system.b.gpu, part.system.x.gpu, NULL));
        download(&part.system.x);
        for (int i = 0; i < part.csr.rows; i++)
            assert_true(get(&part.system.x, i) ==
                        definite_product(round % 2, ROWS, part.list[i], whole));
        rb_dist_spmv_plan_destroy(plan);
        rb_dist_matrix_destroy(matrix);
        system_free(&part.system);
    }
}

/* With `reproducible`, x and the result have the bits of one GPU's. */
static void expect_solution_of_one_gpu(const struct part *part, struct rb_cg_options options,
                                       struct rb_cg_result found)
{
    struct test_system s = system_new(part->system.kind, part->system.b.dtype, ROWS, NULL, ROWS, 0);
    const struct rb_csr csr = system_csr(&s);
    struct rb_cg_plan *plan = NULL;
    struct rb_cg_result expected;
    options.precondition_data = &s;
    OK(rb_cg_plan_create(&plan, &csr, &options, NULL));
    OK(rb_cg_solve(plan, &(struct rb_cg_system){s.b.gpu, s.x.gpu, TOLERANCE, 1000}, &expected,
                   NULL));
    download(&s.x);
    download(&part->system.x);
    assert_int_equal(found.stop, RB_CG_CONVERGED);
    assert_int_equal(found.iterations, expected.iterations);
    assert_true(!options.reproducible || found.residual == expected.residual);
    for (int i = 0; i < part->csr.rows; i++)
        assert_true(fabs(get(&part->system.x, i) - get(&s.x, part->list[i])) <=
                    (options.reproducible ? 0 : 1e-6));
    rb_cg_plan_destroy(plan);
    system_free(&s);
}

static void solves_like_one_gpu(void **state)
{
    (void)state;
    for (int method = 0; method < 18; method++) {
        const bool is_reproducible = method >= 9, is_f32 = is_reproducible && method % 4 == 0;

        struct part part;
        part_open(&part, MPI_COMM_WORLD, method % 2, is_f32 ? DTYPE_F32 : DTYPE_F64,
                  (method + method / 3) % 3);
        const struct rb_cg_options options =
            options_for(&part.system, method % 3, method / 3 % 3, is_reproducible);
        struct rb_dist_matrix *matrix = NULL;
        struct rb_cg_plan *plan = NULL;
        struct rb_cg_result result;
        OK(rb_dist_matrix_create(&matrix, world, &part.csr, NULL));
        OK(rb_dist_cg_plan_create(&plan, matrix, &options, NULL));
        OK(rb_cg_solve(
            plan, &(struct rb_cg_system){part.system.b.gpu, part.system.x.gpu, TOLERANCE, 1000},
            &result, NULL));
        expect_solution_of_one_gpu(&part, options, result);
        rb_cg_plan_destroy(plan);
        rb_dist_matrix_destroy(matrix);
        system_free(&part.system);
    }
}

struct nested_calls {
    struct test_system *system;
    struct rb_dist_spmv_plan *spmv;
    void *buffer;
    rb_status of_allreduce; /* the last that was no success */
    bool has_left_stream;
};

/* It discards what it communicates, so that the solve must equal that of one GPU. */
static int communicate_and_divide(void *data, const void *r, void *u, rb_stream stream)
{
    struct nested_calls *calls = data;
    calls->has_left_stream |= stream != cudaStreamPerThread;
    const rb_status sum =
        rb_comm_allreduce(world, calls->buffer, calls->buffer, 1, RB_I64, RB_OP_MAX, stream);
    calls->of_allreduce = sum ? sum : calls->of_allreduce;
    return rb_dist_spmv(calls->spmv, r, u, stream) ||
           divide_by_diagonal(calls->system, r, u, stream);
}

static void a_preconditioner_may_call_the_library(void **state)
{
    (void)state;
    struct part part;
    struct rb_dist_matrix *matrix = NULL;
    struct nested_calls calls = {&part.system};
    part_open(&part, MPI_COMM_WORLD, DEFINITE_BAND, DTYPE_F64, 2);
    OK(rb_dist_matrix_create(&matrix, world, &part.csr, NULL));
    OK(rb_dist_spmv_plan_create(&calls.spmv, matrix, NULL, NULL));
    OK(rb_comm_alloc(world, &calls.buffer, sizeof(int64_t)));
    const struct rb_cg_system system = {part.system.b.gpu, part.system.x.gpu, TOLERANCE, 1000};
    for (int algorithm = RB_CG_CLASSIC; algorithm <= RB_CG_PIPELINED; algorithm += 2) {
        const struct rb_cg_options plain =
            options_for(&part.system, algorithm, RB_CG_CUSTOM, false);
        struct rb_cg_options nested = plain;
        nested.precondition = communicate_and_divide;
        nested.precondition_data = &calls;
        struct rb_cg_plan *plan = NULL;
        struct rb_cg_result result;
        OK(rb_dist_cg_plan_create(&plan, matrix, &nested, NULL));
        OK(rb_cg_wait(plan, &result, NULL));
        assert_int_equal(result.stop, 0);
        part.system.calls_before_failure = rank == 0 ? 1 : -1;
        assert_int_equal(rb_cg_solve(plan, &system, &result, cudaStreamPerThread),
                         RB_ERROR_PRECONDITIONER);
        OK(rb_cg_solve(plan, &system, &result, cudaStreamPerThread));
        assert_false(calls.has_left_stream);
        assert_int_equal(calls.of_allreduce, algorithm == RB_CG_PIPELINED ? RB_ERROR_BUSY : 0);
        expect_solution_of_one_gpu(&part, plain, result);
        rb_cg_plan_destroy(plan);
    }
    rb_dist_spmv_plan_destroy(calls.spmv);
    rb_dist_matrix_destroy(matrix);
    system_free(&part.system);
}

static void reduces_every_type_and_op(void **state)
{
    (void)state;
    enum { COUNT = 140000, FEW = 70 };
    const int64_t large = INT64_C(1) << 60; /* no double holds its neighbours */
    void *send = NULL, *receive = NULL;
    static int64_t integers[COUNT];
    OK(rb_comm_alloc(world, &send, sizeof integers));
    OK(rb_comm_alloc(world, &receive, sizeof integers));
    const enum rb_op ops[] = {RB_OP_SUM, RB_OP_MIN, RB_OP_MAX};
    for (int round = 0; round < 18; round++) {
        const enum rb_op op = ops[round % 3];
        const enum dtype dtype = round / 3 % 3 == 2 ? DTYPE_I64 : round / 3 % 3;
        const int count = op == RB_OP_SUM ? COUNT : FEW;
        void *target = round < 9 ? receive : send;
        for (int i = 0; i < count; i++)
            dtype_store(dtype, integers, i, rank + i);
        if (dtype == DTYPE_I64)
            integers[0] += large;
        else if (rank == ranks - 1)
            dtype_store(dtype, integers, 0, NAN);
        OK(cudaMemcpy(send, integers, sizeof integers, cudaMemcpyDefault));
        OK(cudaDeviceSynchronize());
        OK(rb_comm_allreduce(world, send, target, count, type_of_dtype(dtype), op, NULL));
        OK(cudaMemcpy(integers, target, sizeof integers, cudaMemcpyDefault));
        const int terms = op == RB_OP_SUM ? ranks : 1;
        const int of_ranks = op == RB_OP_SUM   ? ranks * (ranks - 1) / 2
                             : op == RB_OP_MAX ? ranks - 1
                                               : 0;
        assert_true(dtype == DTYPE_I64 ? integers[0] == terms * large + of_ranks
                                       : isnan(dtype_load(dtype, integers, 0)));
        for (int i = 1; i < count; i++)
            assert_true(dtype_load(dtype, integers, i) == terms * i + of_ranks);
    }
}

/* NCCL's symmetric kernels, which take floats, would use one rank's place on all ranks. */
static void sums_buffers_at_other_places_on_each_rank(void **state)
{
    (void)state;
    enum { COUNT = 1 << 20 };
    if (transports.allreduce == RB_TRANSPORT_NVSHMEM)
        return;
    static float values[COUNT];
    void *common = NULL, *own = NULL;
    OK(rb_comm_alloc(world, &common, sizeof values + (size_t)ranks * sizeof *values));
    OK(cudaMalloc(&own, sizeof values));
    void *const places[] = {(float *)common + rank, rank == 0 ? own : common};
    for (size_t round = 0; round < COUNT_OF(places); round++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = (float)(i % 1000);
        OK(cudaMemcpy(places[round], values, sizeof values, cudaMemcpyDefault));
        OK(cudaDeviceSynchronize());
        OK(rb_comm_allreduce(world, places[round], places[round], COUNT, RB_F32, RB_OP_SUM, NULL));
        OK(cudaMemcpy(values, places[round], sizeof values, cudaMemcpyDefault));
        for (int i = 0; i < COUNT; i++)
            assert_true(values[i] == (float)(i % 1000 * ranks));
    }
    OK(cudaFree(own));
}

static void a_graph_can_hold_the_calls_unless_mpi_moves_the_data(void **state)
{
    (void)state;
    cudaStream_t stream = cudaStreamPerThread;
    struct part part;
    struct test_system *s = &part.system;
    struct rb_dist_matrix *matrix = NULL;
    struct rb_cg_plan *plan = NULL;
    void *count = NULL;
    int64_t value = 1;
    part_open(&part, MPI_COMM_WORLD, DEFINITE_BAND, DTYPE_F64, 0);
    OK(rb_dist_matrix_create(&matrix, world, &part.csr, NULL));
    OK(rb_dist_cg_plan_create(&plan, matrix, NULL, NULL));
    OK(rb_comm_alloc(world, &count, sizeof value));
    OK(cudaMemcpy(count, &value, sizeof value, cudaMemcpyDefault));
    OK(cudaDeviceSynchronize());

    cudaGraph_t graph = NULL;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    const rb_status of_sum = rb_comm_allreduce(world, count, count, 1, RB_I64, RB_OP_SUM, stream);
    const rb_status of_solve =
        rb_cg_solve(plan, &(struct rb_cg_system){s->b.gpu, s->x.gpu, TOLERANCE, 100}, NULL, stream);
    OK(cudaStreamEndCapture(stream, &graph));
    const bool can_capture = ranks == 1 || (transports.halo > RB_TRANSPORT_MPI_GPU &&
                                            transports.allreduce > RB_TRANSPORT_MPI_GPU);
    assert_int_equal(of_sum, can_capture ? RB_SUCCESS : RB_ERROR_CAPTURING);
    assert_int_equal(of_solve, of_sum);
    if (can_capture) {
        cudaGraphExec_t launchable = NULL;
        struct rb_cg_result result;
        OK(cudaGraphInstantiateWithFlags(&launchable, graph, 0));
        OK(cudaGraphLaunch(launchable, stream));
        OK(cudaGraphLaunch(launchable, stream));
        OK(rb_cg_wait(plan, &result, stream));
        OK(cudaMemcpy(&value, count, sizeof value, cudaMemcpyDefault));
        assert_int_equal(value, ranks * ranks);
        expect_solution_of_one_gpu(&part, (struct rb_cg_options){0}, result);
        OK(cudaGraphExecDestroy(launchable));
    }
    OK(cudaGraphDestroy(graph));
    rb_cg_plan_destroy(plan);
    rb_dist_matrix_destroy(matrix);
    system_free(s);
}

/* Only the last rank is at fault, and every rank asserts the status. */
static void a_bad_argument_gives_all_ranks_one_status(void **state)
{
    (void)state;
    const bool is_bad = rank == ranks - 1;
    const rb_status differ = ranks > 1 ? RB_ERROR_RANKS_DIFFER : RB_SUCCESS;
    struct part part;
    struct test_system *s = &part.system;
    struct rb_dist_matrix *matrix = NULL;
    part_open(&part, MPI_COMM_WORLD, DEFINITE_SCATTERED, DTYPE_F64, 1);
    const rb_status of_rows[] = {RB_ERROR_NULL_POINTER, RB_ERROR_TYPE,         RB_ERROR_SIZE,
                                 RB_ERROR_ROW_OFFSETS,  RB_ERROR_COLUMN_INDEX, RB_ERROR_ROW_INDEX,
                                 RB_ERROR_OPTION};
    for (int fault = 0; fault < (int)COUNT_OF(of_rows); fault++) {
        struct rb_dist_csr csr = part.csr;
        const int64_t column = (int64_t)get(&s->columns, 3), row = part.list_from_1[0];
        csr.values = is_bad && fault == 0 ? NULL : csr.values;
        csr.type = is_bad && fault == 1 ? RB_I32 : csr.type;
        csr.rows = is_bad && fault == 2 ? -1 : csr.rows;
        csr.entries -= is_bad && fault == 3;
        set(&s->columns, 3, (double)(is_bad && fault == 4 ? ROWS + 1 : column));
        part.list_from_1[0] = is_bad && fault == 5 ? row % ROWS + 1 : row;
        csr.index_base += is_bad && fault == 6;
        assert_int_equal(rb_dist_matrix_create(&matrix, world, &csr, NULL), of_rows[fault]);
        assert_null(matrix);
        set(&s->columns, 3, (double)column);
        part.list_from_1[0] = row;
    }
    OK(rb_dist_matrix_create(&matrix, world, &part.csr, NULL));

    struct rb_dist_spmv_plan *spmv = NULL;
    assert_int_equal(
        rb_dist_spmv_plan_create(&spmv, matrix, &(struct rb_spmv_options){is_bad ? 2 : 0}, NULL),
        RB_ERROR_FORMAT);
    OK(rb_dist_spmv_plan_create(&spmv, matrix, NULL, NULL));
    assert_int_equal(rb_dist_spmv(spmv, s->b.gpu, is_bad ? s->b.gpu : s->x.gpu, NULL),
                     RB_ERROR_OVERLAP);
    rb_dist_spmv_plan_destroy(spmv);

    void *buffer = NULL;
    assert_int_equal(rb_comm_alloc(world, is_bad ? NULL : &buffer, 16), RB_ERROR_NULL_POINTER);
    OK(rb_comm_alloc(world, &buffer, 16));
    assert_int_equal(
        rb_comm_allreduce(world, buffer, buffer, 1, RB_F64, is_bad ? RB_OP_DOT : RB_OP_SUM, NULL),
        RB_ERROR_OP);
    assert_int_equal(rb_comm_allreduce(world, buffer, buffer, 1 + is_bad, RB_I64, RB_OP_SUM, NULL),
                     differ);
    if (ranks > 1 && transports.allreduce == RB_TRANSPORT_NVSHMEM) {
        void *given = is_bad ? s->x.gpu : buffer;
        assert_int_equal(rb_comm_allreduce(world, given, given, 1, RB_F64, RB_OP_SUM, NULL),
                         RB_ERROR_BUFFER);
    }

    struct rb_cg_plan *plan = NULL;
    assert_int_equal(rb_dist_cg_plan_create(is_bad ? NULL : &plan, matrix, NULL, NULL),
                     RB_ERROR_NULL_POINTER);
    assert_int_equal(rb_dist_cg_plan_create(&plan, matrix, &(struct rb_cg_options){is_bad}, NULL),
                     differ);
    rb_cg_plan_destroy(plan);
    OK(rb_dist_cg_plan_create(
        &plan, matrix,
        &(struct rb_cg_options){.format = is_bad ? RB_SPMV_MERGE_PATH : RB_SPMV_AUTO},
        NULL)); /* formats may differ */
    rb_cg_plan_destroy(plan);
    const struct rb_cg_options custom = options_for(s, RB_CG_CLASSIC, RB_CG_CUSTOM, false);
    OK(rb_dist_cg_plan_create(&plan, matrix, &custom, NULL));
    struct rb_cg_system system = {is_bad ? NULL : s->b.gpu, s->x.gpu, TOLERANCE, 1000};
    struct rb_cg_result result;
    assert_int_equal(rb_cg_solve(plan, &system, &result, NULL), RB_ERROR_NULL_POINTER);
    system.b = s->b.gpu;
    system.max_iterations += is_bad;
    assert_int_equal(rb_cg_solve(plan, &system, &result, NULL), differ);
    system.max_iterations = 1000;
    s->calls_before_failure = is_bad ? 3 : -1;
    assert_int_equal(rb_cg_solve(plan, &system, &result, NULL), RB_ERROR_PRECONDITIONER);
    OK(rb_cg_solve(plan, &system, &result, NULL));
    expect_solution_of_one_gpu(&part, custom, result);
    rb_cg_plan_destroy(plan);
    rb_dist_matrix_destroy(matrix);
    system_free(s);

    struct rb_comm *comm = NULL;
    assert_int_equal(rb_comm_create(&comm, MPI_COMM_NULL, NULL), RB_ERROR_COMMUNICATOR);
    assert_int_equal(
        rb_comm_create(&comm, MPI_COMM_WORLD, &(struct rb_comm_options){is_bad ? 9 : 0}),
        RB_ERROR_OPTION);
    assert_int_equal(rb_comm_create(&comm, MPI_COMM_WORLD,
                                    &(struct rb_comm_options){.trusts_arguments = is_bad}),
                     differ);
    rb_comm_destroy(comm);
    if (ranks > 1 && transports.halo == RB_TRANSPORT_NVSHMEM)
        assert_int_equal(rb_comm_create(&comm, MPI_COMM_WORLD, &transports), RB_ERROR_TRANSPORT);
}

struct solver_thread {
    MPI_Comm group;
    struct part part;
    struct rb_cg_options options;
    struct rb_cg_result result;
    rb_status status;
};

/* It asserts nothing, because threads call it. */
static void *solve_repeatedly(void *argument)
{
    struct solver_thread *t = argument;
    const struct rb_cg_system system = {t->part.system.b.gpu, t->part.system.x.gpu, TOLERANCE,
                                        1000};
    struct rb_comm *comm = NULL;
    struct rb_dist_matrix *matrix = NULL;
    struct rb_cg_plan *plan = NULL;
    t->status = (rb_status)cudaSetDevice(device);
    t->status |= rb_comm_create(&comm, t->group, NULL);
    t->status |= rb_dist_matrix_create(&matrix, comm, &t->part.csr, cudaStreamPerThread);
    t->status |= rb_dist_cg_plan_create(&plan, matrix, &t->options, cudaStreamPerThread);
    for (int round = 0; round < 3; round++)
        t->status |= rb_cg_solve(plan, &system, &t->result, cudaStreamPerThread);
    rb_cg_plan_destroy(plan);
    rb_dist_matrix_destroy(matrix);
    rb_comm_destroy(comm);
    return NULL;
}

/* One communicator has all ranks in reverse, and the other only the even or the odd ones. */
static void two_plans_on_two_communicators_work_at_once(void **state)
{
    (void)state;
    int level = 0;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        skip();
    static struct solver_thread solvers[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        MPI_Comm_split(MPI_COMM_WORLD, i * (rank % 2), -rank, &solvers[i].group);
        part_open(&solvers[i].part, solvers[i].group, i, DTYPE_F64, 2 * (uint64_t)i);
        solvers[i].options = (struct rb_cg_options){2 * i, RB_CG_JACOBI, .reproducible = true};
    }
    for (int i = 0; i < 2; i++)
        OK(pthread_create(&threads[i], NULL, solve_repeatedly, &solvers[i]));
    for (int i = 0; i < 2; i++)
        OK(pthread_join(threads[i], NULL));
    for (int i = 0; i < 2; i++) {
        OK(solvers[i].status);
        expect_solution_of_one_gpu(&solvers[i].part, solvers[i].options, solvers[i].result);
        system_free(&solvers[i].part.system);
        MPI_Comm_free(&solvers[i].group);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multiplies_under_any_layout),
        cmocka_unit_test(solves_like_one_gpu),
        cmocka_unit_test(a_preconditioner_may_call_the_library),
        cmocka_unit_test(reduces_every_type_and_op),
        cmocka_unit_test(sums_buffers_at_other_places_on_each_rank),
        cmocka_unit_test(a_graph_can_hold_the_calls_unless_mpi_moves_the_data),
        cmocka_unit_test(a_bad_argument_gives_all_ranks_one_status),
        cmocka_unit_test(two_plans_on_two_communicators_work_at_once),
    };
    if (argc != 3)
        return EXIT_FAILURE;
    char message[1000];
    int level = 0, gpus = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    transports = (struct rb_comm_options){strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10),
                                          .message = message, sizeof message, .runs_alone = true};
    if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0)
        cudaSetDevice(device = rank % gpus);
    const rb_status status = rb_comm_create(&world, MPI_COMM_WORLD, &transports);
    if (status != RB_SUCCESS)
        fprintf(stderr, "%s\n", message);
    const int failures = status ? UNAVAILABLE : cmocka_run_group_tests(tests, NULL, NULL);
    rb_comm_destroy(world);
    MPI_Finalize();
    return failures;
}
