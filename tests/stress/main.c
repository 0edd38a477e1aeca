/*
 * Many sums and halo exchanges in a row, in each way that kernels make them:
 *
 *   resident   within one kernel
 *   flagged    the distributed SpMV, a one-shot sum, and a sum within a kernel
 *   signals    an exchange of long messages, and a two-shot sum
 *
 * Usage: rankbench-stress TRANSPORT ROUNDS [stale-slot], with the transport's number. For each way
 * that the ranks can use, it prints the name, the rounds and the wrong values of all ranks.
 */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/distributed/connection.h"
#include "tests/stress/rounds.h"

enum { ROWS = 1000, ENTRIES_OF_ROW = 5, ROUNDS_OF_LAUNCH = 100, UNAVAILABLE = 77 };
enum { TERMS = 600, MESSAGE_VALUES = 4100 }; /* two blocks, and two chunks */

static int rank, ranks;
static int64_t rounds;
static bool plants_stale_slot;

static void require(rb_status status)
{
    if (status == RB_SUCCESS)
        return;
    fprintf(stderr, "rank %d: %s\n", rank, rb_status_message(status));
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static struct rb_comm *open_comm(enum rb_transport transport)
{
    char message[1000];
    struct rb_comm *comm = NULL;
    const struct rb_comm_options options = {
        transport,         transport, .message = message, sizeof message, .timeout_seconds = 20,
        .runs_alone = true};
    if (rb_comm_create(&comm, MPI_COMM_WORLD, &options))
        fprintf(stderr, "%s\n", message);
    return comm;
}

/* Rows need only those of later ranks. So the last rank only sends, and could run ahead. */
static struct rb_dist_matrix *make_matrix(struct rb_comm *comm, struct scope *scope,
                                          struct stress *stress)
{
    static int32_t offsets[ROWS + 1];
    static int64_t columns[ROWS * ENTRIES_OF_ROW];
    static double values[ROWS * ENTRIES_OF_ROW], of_weights[ROWS], of_ones[ROWS];
    const int64_t first = stress->first_row = rank * ROWS;
    for (int entry = 0; entry < ROWS * ENTRIES_OF_ROW; entry++) {
        const int row = entry / ENTRIES_OF_ROW, step = entry % ENTRIES_OF_ROW;
        const int64_t reach = row % 8 ? ROWS : (int64_t)ranks * ROWS - first;
        columns[entry] = first + (row + step * reach / ENTRIES_OF_ROW) % reach;
        values[entry] = 1 + entry % 3;
        of_weights[row] += values[entry] * row_weight(columns[entry]);
        of_ones[row] += values[entry];
        offsets[row + 1] = entry + 1;
    }
    stress->of_weights = scope_copy(scope, comm->gpu, of_weights, ROWS, sizeof(double));
    stress->of_ones = scope_copy(scope, comm->gpu, of_ones, ROWS, sizeof(double));
    stress->x = scope_alloc_zeroed(scope, comm->gpu, ROWS, sizeof(double));
    stress->y = scope_alloc_zeroed(scope, comm->gpu, ROWS, sizeof(double));
    struct rb_dist_matrix *matrix = NULL;
    require(rb_dist_matrix_create(
        &matrix, comm, &(struct rb_dist_csr){RB_F64, ROWS, offsets[ROWS], offsets, columns, values},
        NULL));
    return matrix;
}

/* The counters start just before the rounds that fill all slots, and before a wrap. */
static void advance_counters(struct rb_comm *comm, const struct rb_dist_matrix *matrix)
{
    unsigned of_channel[SUM_CHANNELS];
    for (int i = 0; i < SUM_CHANNELS; i++)
        of_channel[i] = (1U << 30) - ROUNDS_OF_LAUNCH / 2;
    memory_write(comm->gpu, comm->direct.boxes.rounds, of_channel, sizeof of_channel);
    const unsigned last = UINT32_MAX - ROUNDS_OF_LAUNCH / 2;
    if (matrix->flagged.rounds)
        memory_write(comm->gpu, matrix->flagged.rounds, &(struct halo_rounds){last, last},
                     sizeof(struct halo_rounds));
}

/* The last two rounds come again, and rank 0 is late for them. */
static void plant_stale_slot(struct rb_comm *comm)
{
    unsigned of_channel[SUM_CHANNELS];
    memory_read(comm->gpu, of_channel, comm->direct.boxes.rounds, sizeof of_channel);
    for (int i = 0; i < SUM_CHANNELS; i++)
        of_channel[i] -= 2;
    memory_write(comm->gpu, comm->direct.boxes.rounds, of_channel, sizeof of_channel);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        usleep(10000);
}

static void plant_stale_halo(const struct rb_dist_matrix *matrix)
{
    struct halo_rounds last;
    memory_read(matrix->comm->gpu, &last, matrix->flagged.rounds, sizeof last);
    last = (struct halo_rounds){last.sent - 2, last.taken - 2};
    memory_write(matrix->comm->gpu, matrix->flagged.rounds, &last, sizeof last);
}

static void report(const char *way, struct rb_comm *comm, const struct stress *stress)
{
    struct stress_counts counts;
    memory_read(comm->gpu, &counts, stress->counts, sizeof counts);
    memory_set(comm->gpu, stress->counts, 0, sizeof counts);
    require(comm_leave(comm));
    const struct team *team = connection_of(comm)->team;
    const int64_t wrong = team_count(team, (int64_t)counts.wrong_values);
    if (rank == 0)
        printf("%s %llu %lld\n", way, counts.rounds, (long long)wrong);
}

static void run_resident(const struct rb_dist_spmv_plan *spmv, struct scope *scope,
                         struct stress stress)
{
    const struct rb_dist_matrix *matrix = spmv->matrix;
    struct resident_matrix plan;
    const void *kernel = stress_resident_kernel();
    resident_plan(&plan, spmv, scope, kernel, (struct resident_vectors){0});
    if (!resident_can_run(&plan, matrix->comm))
        return;
    const struct resident_stress run = {stress, 10 * ROUNDS_OF_LAUNCH};
    for (int64_t done = 0; done < rounds; done += run.rounds) {
        resident_launch(&plan, matrix, kernel, &run);
        if (plants_stale_slot)
            plant_stale_halo(matrix);
    }
    report("resident", matrix->comm, &stress);
}

/* With a plan or with an exchange. */
static void run_graph(const char *way, struct rb_comm *comm, const struct stress *stress,
                      const struct rb_dist_spmv_plan *plan, struct exchange *exchange)
{
    const struct mailboxes boxes =
        plan && comm->direct.has_sums ? comm->direct.boxes : (struct mailboxes){0};
    gpu_capture_begin(comm->gpu);
    for (int i = 0; i < ROUNDS_OF_LAUNCH; i++) {
        stress_step(comm->gpu, stress, &boxes);
        if (plan) {
            dist_spmv_run(plan, stress->x, stress->y);
        } else {
            exchange_begin(exchange, stress->sent, stress->received);
            exchange_end(exchange);
        }
        comm_allreduce(comm, &(struct reduction){stress->terms, stress->totals, stress->term_count,
                                                 DTYPE_F64, COMM_SUM});
    }
    void *graph = gpu_capture_end(comm->gpu);
    require(comm_leave(comm));
    for (int64_t done = 0; done < rounds; done += ROUNDS_OF_LAUNCH) {
        gpu_graph_launch(comm->gpu, graph);
        if (plants_stale_slot && plan)
            plant_stale_slot(comm);
    }
    report(way, comm, stress);
    gpu_graph_destroy(graph);
}

static void run_signals(struct rb_comm *comm, struct scope *scope, struct stress stress)
{
    const size_t bytes = MESSAGE_VALUES * sizeof(double);
    const int before = (rank + ranks - 1) % ranks, after = (rank + 1) % ranks;
    struct message messages[] = {{before, 0, bytes, 0, bytes}, {after, bytes, bytes, bytes, bytes}};
    if (ranks == 2) { /* messages between the same two ranks meet in their order */
        messages[0].receive_offset = bytes;
        messages[1].receive_offset = 0;
    }
    stress.rows = 0;
    stress.message_count = MESSAGE_VALUES;
    stress.sent = comm_alloc(comm, scope, 2, bytes);
    stress.received = comm_alloc(comm, scope, 2, bytes);
    struct exchange *exchange = exchange_create(comm, scope, messages, COUNT_OF(messages));
    connection_of(comm)->algorithm = RB_ALLREDUCE_TWO_SHOT;
    run_graph("signals", comm, &stress, NULL, exchange);
}

static void run_all(struct rb_comm *comm)
{
    struct scope scope = {.error = comm->error};
    struct stress stress = {ranks, rank, .rows = ROWS, .term_count = TERMS};
    stress.counts = scope_alloc_zeroed(&scope, comm->gpu, 1, sizeof *stress.counts);
    stress.terms = comm_alloc(comm, &scope, TERMS, sizeof(double));
    stress.totals = comm_alloc(comm, &scope, TERMS + WARP, sizeof(double));
    struct rb_dist_matrix *matrix = make_matrix(comm, &scope, &stress);
    struct rb_dist_spmv_plan *plan = NULL;
    require(rb_dist_spmv_plan_create(&plan, matrix, NULL, NULL));
    advance_counters(comm, matrix);

    run_resident(plan, &scope, stress);
    connection_of(comm)->algorithm = RB_ALLREDUCE_ONE_SHOT;
    run_graph("flagged", comm, &stress, plan, NULL);
    run_signals(comm, &scope, stress);

    rb_dist_spmv_plan_destroy(plan);
    rb_dist_matrix_destroy(matrix);
    scope_close(&scope);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    rounds = strtoll(argv[2], NULL, 10);
    plants_stale_slot = argc > 3;
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0)
        cudaSetDevice(rank % gpus);
    struct rb_comm *comm = open_comm(strtol(argv[1], NULL, 10));
    if (comm)
        run_all(comm);
    const int code = comm ? EXIT_SUCCESS : UNAVAILABLE;
    rb_comm_destroy(comm);
    MPI_Finalize();
    return code;
}
