/* What a rank makes of its launcher before MPI_Init, on a made-up machine with made-up GPUs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/place/affinity.h"
#include "bench/place/early.h"
#include "bench/place/toolkit.h"

static int visible_gpus, current_gpu;

int gpu_count(struct error *why_none)
{
    (void)why_none;
    return visible_gpus;
}

int gpu_describe(int index, struct gpu_info *info, struct error *error)
{
    *info = (struct gpu_info){.uuid = {(char)('A' + index)}};
    return error_status(error);
}

int gpu_open(int index, struct error *error)
{
    current_gpu = index;
    return error_status(error);
}

/* Leaves only these variables, which are separated by spaces. Cores are pairs of processors. */
static void set_environment(const char *variables)
{
    clearenv();
    setenv("HWLOC_SYNTHETIC", "package:2 [numa] core:4 pu:2", 1);
    char name[64], value[64];
    for (int used = 0; sscanf(variables, " %63[^=]=%63s%n", name, value, &used) == 2;
         variables += used)
        setenv(name, value, 1);
}

static void each_launcher_tells_the_local_rank(void **state)
{
    (void)state;
    static const struct {
        const char *variables;
        int rank, size;
    } CASES[] = {
        {"", 0, 0},
        {"SLURM_LOCALID=0", 0, 0}, /* in a batch script */
        {"SLURM_LOCALID=1 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=4(x3),2", 1, 4},
        {"SLURM_LOCALID=1 SLURM_NODEID=3 SLURM_STEP_TASKS_PER_NODE=4(x3),2", 1, 2},
        {"SLURM_LOCALID=1 SLURM_NODEID=4 SLURM_STEP_TASKS_PER_NODE=4(x3),2", 1, 0},
        {"SLURM_LOCALID=0 SLURM_NODEID=0 SLURM_STEP_TASKS_PER_NODE=1 "
         "OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=3",
         2, 3},
        {"MPI_LOCALRANKID=5 MPI_LOCALNRANKS=8", 5, 8},
        {"MPI_LOCALRANKID=8 MPI_LOCALNRANKS=8", 8, 0},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        set_environment(CASES[i].variables);
        const struct launcher launcher = launcher_find();
        assert_int_equal(launcher.local_rank, CASES[i].rank);
        assert_int_equal(launcher.local_size, CASES[i].size);
    }
}

/* The variables are those that Open MPI 4.1.4 and 5.0.11 and Intel MPI 2021.19 gave their ranks. */
static void default_bindings_are_known_by_their_shape(void **state)
{
    (void)state;
    static const struct {
        const char *variables, *cpus_of_rank_2;
        bool is_default;
    } CASES[] = {
        {"OMPI_COMM_WORLD_SIZE=4 PRTE_LAUNCHED=1", "4-5", true},
        {"OMPI_COMM_WORLD_SIZE=4 PRTE_LAUNCHED=1", "8-9", false},
        {"OMPI_COMM_WORLD_SIZE=4 PRTE_LAUNCHED=1", "4", false},
        {"OMPI_COMM_WORLD_SIZE=4 PRTE_LAUNCHED=1 OMPI_COMMAND=taskset", "4-5", false},
        {"OMPI_COMM_WORLD_SIZE=4 PRTE_LAUNCHED=1 OMPI_COMMAND=/bin/test_launch", "2", true},
        {"OMPI_COMM_WORLD_SIZE=4 PRTE_LAUNCHED=1 OMPI_COMMAND=test_launch", "4", false},
        {"OMPI_COMM_WORLD_SIZE=4 PRTE_LAUNCHED=1 OMPI_COMMAND=bind.sh", "2", false},
        {"OMPI_COMM_WORLD_SIZE=4 OMPI_MCA_orte_launch=1", "0-7", true},
        {"OMPI_COMM_WORLD_SIZE=4 OMPI_MCA_orte_launch=1", "4-5", false},
        {"MPI_LOCALRANKID=2", "4-5", false},
        {"MPI_LOCALRANKID=2 I_MPI_PIN_INFO=8,9,10,11", "8-11", true},
        {"MPI_LOCALRANKID=2 I_MPI_PIN_INFO=xf00", "8-11", true},
        {"MPI_LOCALRANKID=2 I_MPI_PIN_INFO=8,9,10,11", "8", false},
        {"MPI_LOCALRANKID=2 I_MPI_PIN_INFO=4,5 I_MPI_PIN_DOMAIN=core", "4-5", false},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        set_environment(CASES[i].variables);
        struct node node;
        assert_int_equal(node_open(&node, NULL, &(struct error){0}), 0);
        hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
        hwloc_bitmap_list_sscanf(cpus, CASES[i].cpus_of_rank_2);
        if (binding_looks_default(&node, &(struct launcher){2, 4}, cpus, node.allowed) !=
            CASES[i].is_default)
            fail_msg("%s on %s", CASES[i].variables, CASES[i].cpus_of_rank_2);
        hwloc_bitmap_free(cpus);
        node_close(&node);
    }
}

/* A shell with these words stands in for mpirun. It reports, and waits until its input ends. */
static bool asked_by(char *variable, char *option, char *value)
{
    int input[2], output[2];
    assert_int_equal(pipe(input) | pipe(output), 0);
    const pid_t shell = fork();
    if (shell == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        close(input[1]);
        execve("/bin/sh", (char *[]){"sh", "-c", "echo; read line", option, value, NULL},
               (char *[]){variable, NULL});
        _exit(1);
    }
    close(output[1]);
    assert_int_equal(read(output[0], &(char){0}, 1), 1);
    const bool asked = binding_was_asked_for(&(struct launcher){.process = shell});
    close(input[0]);
    close(input[1]);
    close(output[0]);
    waitpid(shell, NULL, 0);
    return asked;
}

static void open_mpi_5_shows_a_request_only_in_its_own_process(void **state)
{
    (void)state;
    if (asked_by(NULL, NULL, NULL))
        skip(); /* this shell asks for one */
    assert_true(asked_by(NULL, "--bind-to", "core"));
    assert_true(asked_by(NULL, "--map-by=core", NULL));
    assert_true(asked_by(NULL, "--map-by", "ppr:4:node:PE=1"));
    assert_true(asked_by(NULL, "hwloc_default_binding_policy", "core"));
    assert_true(asked_by("PRTE_MCA_hwloc_default_binding_policy=core", NULL, NULL));
    assert_false(asked_by("PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", NULL, NULL));
    assert_false(asked_by(NULL, "--map-by", "ppr:4:node"));
    assert_false(asked_by(NULL, "--only", "bind-to"));
}

/* -1 for none. */
static int gpu_before_mpi(const char *variables, int gpus)
{
    set_environment(variables);
    setenv("HWLOC_SYNTHETIC", "package:2 [numa] core:512 pu:1", 1); /* holds this test's cores */
    visible_gpus = gpus;
    current_gpu = -1;
    struct early_place early;
    assert_int_equal(early_place_open(&early, &(struct error){0}), 0);
    const int first = current_gpu;
    assert_int_equal(gpu_list_open(&early.visible, &(struct gpu_info){.uuid = "A"}), first > 0);
    assert_int_equal(current_gpu, 0);
    early_place_close(&early);
    return first;
}

static void the_gpu_is_current_before_mpi_starts(void **state)
{
    (void)state;
    assert_int_equal(gpu_before_mpi("MPI_LOCALRANKID=2 MPI_LOCALNRANKS=4", 4), 2);
    assert_int_equal(gpu_before_mpi("MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2", 8), 1);
    assert_int_equal(gpu_before_mpi("MPI_LOCALRANKID=3 MPI_LOCALNRANKS=4", 1), 0);
    assert_int_equal(gpu_before_mpi("MPI_LOCALRANKID=3 MPI_LOCALNRANKS=4", 2), -1);
    assert_int_equal(gpu_before_mpi("", 4), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_launcher_tells_the_local_rank),
        cmocka_unit_test(default_bindings_are_known_by_their_shape),
        cmocka_unit_test(open_mpi_5_shows_a_request_only_in_its_own_process),
        cmocka_unit_test(the_gpu_is_current_before_mpi_starts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
