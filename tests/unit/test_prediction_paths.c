/* What a prediction decides for GPUs, without one: the path of a call, its replay, and refusals. */
#include <stdlib.h>
#include <string.h>

#include "bench/config/settings.h"
#include "bench/predict/replay.h"
#include "bench/predict/share.h"
#include "bench/predict/targets.h"
#include "tests/unit/seeded.h"
#include "tests/unit/with_mpi.h"

enum { ITERATIONS = 10, BEFORE_GRAPH = 2 };

/* Like a GPU's solver: the first iterations come before its graph, and kernels may hold its halo.
 */
static void solve(struct trial *trial)
{
    struct rb_comm *comm = trial->comm;
    struct exchange *exchange = trial->state;
    double value = 0;
    comm_allreduce_to_host(comm, &(struct reduction){&value, &value, 1, DTYPE_F64}, HOST);
    for (int i = 0; i < (comm->can_capture ? BEFORE_GRAPH : ITERATIONS); i++) {
        if (!comm->direct.has_halos) {
            exchange_begin(exchange, &value, &value);
            exchange_end(exchange);
        }
        comm_allreduce(comm, &(struct reduction){&value, &value, 1, DTYPE_F64});
    }
}

static const struct param no_params[] = {{0}};
static const struct workload workload = {"made-up", .traits = TRAIT_COMMUNICATES,
                                         .params = no_params};
static const struct variant on_cpu = {"cpu", .run = solve}, queueing = {"gpu", .traits = TRAIT_GPU},
                            waiting = {"solver", .traits = TRAIT_GPU | TRAIT_WAITS_FOR_HOST};

static void expect_paths(bool can_capture, bool has_halos, enum call_path halo, enum call_path sum)
{
    static struct call_log log;
    struct settings settings;
    settings_init(&settings, &workload, &on_cpu, 1);
    struct error error = {0};
    const struct team team = team_of(MPI_COMM_SELF);
    struct rb_comm comm = comm_alone(HOST, &error);
    comm.can_capture = can_capture;
    comm.direct.has_halos = has_halos;
    struct exchange exchange = {&comm};
    struct trial trial = {&settings, &team, .comm = &comm, .error = &error, .state = &exchange};

    assert_int_equal(share_log_calls(&trial, &log, 1), 0);
    assert_int_equal(log.count, 3);
    assert_int_equal(log.calls[0].path, PATH_HOST);
    assert_true(log.calls[1].kind == CALL_HALO && log.calls[1].count == ITERATIONS);
    assert_int_equal(log.calls[1].path, halo);
    assert_true(log.calls[2].kind == CALL_ALLREDUCE && log.calls[2].count == ITERATIONS);
    assert_int_equal(log.calls[2].path, sum);
    assert_true(comm.can_capture == can_capture && comm.direct.has_halos == has_halos);
}

static void a_log_has_every_call_with_its_usual_path(void **state)
{
    (void)state;
    expect_paths(false, false, PATH_HOST, PATH_HOST);
    expect_paths(true, false, PATH_GRAPH, PATH_GRAPH);
    expect_paths(true, true, PATH_KERNEL, PATH_GRAPH);
}

static bool is_replayed_from_graph(const struct variant *variant, int timer, enum call_path path)
{
    struct settings base, settings;
    struct workload replay = workload;
    settings_init(&base, &workload, variant, 4);
    setting_edit(&base, "timer")->word = timer;
    setting_edit(&base, "comm")->word = RB_TRANSPORT_NCCL;
    setting_edit(&base, "allreduce")->word = RB_ALLREDUCE_TREE;
    settings_init(&settings, &replay, &queueing, 2);
    replay_choose_settings(&settings, &replay, &base,
                           &(struct comm_call){CALL_ALLREDUCE, .path = path, .count = 1});
    assert_int_equal(setting_word(&settings, "comm"), RB_TRANSPORT_NCCL);
    assert_int_equal(setting_word(&settings, "allreduce"), RB_ALLREDUCE_TREE);
    return setting_word(&settings, "timer") == TIMER_BATCH &&
           traits_only_queue(settings_traits(&settings));
}

static void a_replay_takes_a_graph_where_the_real_call_does(void **state)
{
    (void)state;
    assert_true(is_replayed_from_graph(&waiting, TIMER_WALL, PATH_GRAPH));
    assert_true(is_replayed_from_graph(&waiting, TIMER_WALL, PATH_KERNEL));
    assert_true(is_replayed_from_graph(&queueing, TIMER_BATCH, PATH_HOST));
    assert_false(is_replayed_from_graph(&queueing, TIMER_WALL, PATH_HOST));
    assert_false(is_replayed_from_graph(&waiting, TIMER_BATCH, PATH_HOST));
}

static void ipc_is_predicted_only_within_a_node(void **state)
{
    (void)state;
    struct rank_place places[2] = {{.node_gpus = 4}, {.node_gpus = 4}};
    const struct job job = {.team.size = 2, .places = places};
    struct settings base;
    struct error why_not = {0};
    settings_init(&base, &workload, &waiting, 2);
    setting_edit(&base, "comm")->word = RB_TRANSPORT_IPC;
    assert_int_equal(target_check(&job, &base, 4, &why_not), 0);
    assert_int_equal(target_check(&job, &base, 5, &why_not), -1);
    assert_int_equal(why_not.kind, ERROR_SKIPPED);
    assert_non_null(strstr(why_not.text, IPC_REMEDY));

    places[0].node_gpus = 2 * MAX_NODE_RANKS;
    assert_false(target_outgrows_node(&job, &base, MAX_NODE_RANKS));
    assert_true(target_outgrows_node(&job, &base, MAX_NODE_RANKS + 1));

    places[1].node = 1;
    setting_edit(&base, "comm")->word = RB_TRANSPORT_NVSHMEM;
    assert_false(target_outgrows_node(&job, &base, 2));
    assert_true(target_outgrows_node(&job, &base, 3));
    assert_int_equal(target_check(&job, &base, 3, &(struct error){0}), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_has_every_call_with_its_usual_path),
        cmocka_unit_test(a_replay_takes_a_graph_where_the_real_call_does),
        cmocka_unit_test(ipc_is_predicted_only_within_a_node),
    };
    start_mpi();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
