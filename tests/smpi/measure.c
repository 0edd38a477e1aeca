/* Times a pattern under SMPI, or the terms that predict it on TARGET ranks, as docs/predict.md
 * describes them. Prints a JSON object on each line. */
#include "bench/predict/detour.h"
#include "patterns.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITERATIONS = 10, REPLAYED_CALLS = 16, MAX_REPLAY_RANKS = 64 };

struct problem {
    const struct pattern *pattern;
    bool is_weak;
    long side; /* on one rank, if it is weak */
};

static double start(MPI_Comm comm)
{
    MPI_Barrier(comm);
    return MPI_Wtime();
}

static double slowest_since(double begin, MPI_Comm comm)
{
    double own = MPI_Wtime() - begin, slowest;
    MPI_Allreduce(&own, &slowest, 1, MPI_DOUBLE, MPI_MAX, comm);
    return slowest;
}

static struct part part_of(const struct problem *problem, int rank, int ranks)
{
    const struct pattern *pattern = problem->pattern;
    double growth = problem->is_weak ? pow(ranks, 1.0 / pattern->dimensions) : 1;
    return pattern->split(lround(problem->side * growth), rank, ranks);
}

static double time_run(const struct problem *problem, const struct team *team)
{
    const struct pattern *pattern = problem->pattern;
    struct part part = part_of(problem, team->rank, team->ranks);
    double begin = start(team->comm);
    for (int i = 0; i < ITERATIONS; i++)
        pattern->iterate(team, &part);
    return slowest_since(begin, team->comm);
}

static double time_call(const struct team *team, const struct call *call, double wait_s)
{
    double begin = start(team->comm);
    for (int i = 0; i < REPLAYED_CALLS; i++)
        make_call(team, call, wait_s);
    return slowest_since(begin, team->comm) / REPLAYED_CALLS;
}

static struct call on_detours(struct call call, int part, const struct team *team, int node_ranks)
{
    int nodes[MAX_REPLAY_RANKS];
    assert(team->ranks <= MAX_REPLAY_RANKS);
    for (int rank = 0; rank < team->ranks; rank++)
        nodes[rank] = rank / node_ranks;
    struct detours detours = detours_begin(nodes, team->ranks, team->rank);
    int peers[MAX_PEERS];
    for (int i = 0; i < call.peers; i++)
        peers[i] = call.messages[i].to;
    struct neighbours neighbours = {part, node_ranks, peers, call.peers};
    for (int i = 0; i < call.peers; i++) {
        struct detour detour = detours_next(&detours, &neighbours, i);
        call.messages[i] = (struct message){detour.to, detour.from, call.messages[i].bytes, i};
    }
    return call;
}

static void replay(const struct notes *notes, int number, MPI_Comm comm, int node_ranks)
{
    const struct noted_call *noted = &notes->calls[number];
    struct team team = team_of(comm);
    struct call call = on_detours(noted->call, notes->part, &team, node_ranks);
    double overlap_s = noted->overlap_s / noted->count;
    double alone_s = time_call(&team, &call, 0), wait_s = fmin(overlap_s, 2 * alone_s);
    double hidden_share = 1;
    if (wait_s > 0)
        hidden_share = (alone_s + wait_s - time_call(&team, &call, wait_s)) / fmin(alone_s, wait_s);
    if (team.rank == 0)
        printf("{\"term\": \"%s\", \"call\": %d, \"calls\": %d, \"overlap_us\": %f, "
               "\"measured_ranks\": %d, \"time_us\": %f, \"hidden_share\": %f}\n",
               call.peers ? "halo" : "allreduce", number, noted->count, overlap_s * 1e6, team.ranks,
               alone_s * 1e6, fmin(fmax(hidden_share, 0), 1));
}

/* Every rank replays the calls of the share that sends most. */
static void agree_on_busiest(struct notes *notes, const struct team *world)
{
    int own[2] = {0, world->rank}, busiest[2];
    for (int i = 0; i < notes->count; i++)
        for (int peer = 0; peer < notes->calls[i].call.peers; peer++)
            own[0] += notes->calls[i].call.messages[peer].bytes;
    MPI_Allreduce(own, busiest, 1, MPI_2INT, MPI_MAXLOC, world->comm);
    MPI_Bcast(notes, sizeof *notes, MPI_BYTE, busiest[1], world->comm);
}

/* Prints the replays, and returns the time of the share. */
static double measure_terms(const struct problem *problem, const struct team *world, int target,
                            int node_ranks)
{
    int place = (2 * world->rank + 1) * target / (2 * world->ranks);
    if (world->rank == 0 && target > world->ranks)
        place = part_of(problem, 0, target).inner;
    struct notes notes = {.part = place};
    struct team share = {.comm = world->comm, .rank = place, .ranks = target, .notes = &notes};
    double compute_s = time_run(problem, &share);
    agree_on_busiest(&notes, world);
    for (int ranks = 2; ranks <= world->ranks; ranks *= 2) {
        MPI_Comm first;
        MPI_Comm_split(world->comm, world->rank < ranks ? 0 : MPI_UNDEFINED, 0, &first);
        if (first == MPI_COMM_NULL)
            continue;
        for (int i = 0; i < notes.count; i++)
            replay(&notes, i, first, node_ranks);
        MPI_Comm_free(&first);
    }
    return compute_s;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const struct pattern *pattern = argc == 4 || argc == 6 ? find_pattern(argv[1]) : NULL;
    if (!pattern) {
        fputs("usage: measure PATTERN strong|weak SIDE [TARGET RANKS_PER_NODE]\n", stderr);
        MPI_Finalize();
        return 2;
    }
    struct problem problem = {pattern, strcmp(argv[2], "weak") == 0, strtol(argv[3], NULL, 10)};
    struct team world = team_of(MPI_COMM_WORLD);
    bool has_target = argc == 6;
    double time_s = has_target ? measure_terms(&problem, &world, (int)strtol(argv[4], NULL, 10),
                                               (int)strtol(argv[5], NULL, 10))
                               : time_run(&problem, &world);
    if (world.rank == 0)
        printf("{\"term\": \"%s\", \"time_us\": %f}\n", has_target ? "compute" : "run",
               time_s * 1e6);
    MPI_Finalize();
    return 0;
}
