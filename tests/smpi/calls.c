#include "calls.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct team team_of(MPI_Comm comm)
{
    struct team team = {.comm = comm};
    MPI_Comm_rank(comm, &team.rank);
    MPI_Comm_size(comm, &team.ranks);
    return team;
}

void work(double seconds)
{
    long long ns = llround(seconds * 1e9);
    struct timespec duration = {ns / 1000000000, ns % 1000000000};
    if (ns > 0)
        nanosleep(&duration, NULL);
}

/* Nothing reads the messages, so all ranks of the simulating process use one buffer. */
static void *payload(void)
{
    static void *buffer;
    if (!buffer)
        buffer = malloc(MAX_MESSAGE_BYTES);
    assert(buffer);
    return buffer;
}

static void note(struct notes *notes, const struct call *call, double overlap_s)
{
    int i = 0;
    while (i < notes->count && memcmp(&notes->calls[i].call, call, sizeof *call) != 0)
        i++;
    assert(i < MAX_CALLS);
    if (i == notes->count)
        notes->calls[notes->count++] = (struct noted_call){.call = *call};
    notes->calls[i].count++;
    notes->calls[i].overlap_s += overlap_s;
}

static void exchange(const struct team *team, const struct call *call, double work_s)
{
    MPI_Request receives[MAX_PEERS], sends[MAX_PEERS];
    for (int i = 0; i < call->peers; i++) {
        struct message message = call->messages[i];
        assert(message.bytes <= MAX_MESSAGE_BYTES);
        MPI_Irecv(payload(), message.bytes, MPI_BYTE, message.from, message.tag, team->comm,
                  &receives[i]);
        MPI_Isend(payload(), message.bytes, MPI_BYTE, message.to, message.tag, team->comm,
                  &sends[i]);
    }
    work(work_s);
    MPI_Waitall(call->peers, receives, MPI_STATUSES_IGNORE);
    MPI_Waitall(call->peers, sends, MPI_STATUSES_IGNORE);
}

static void allreduce(const struct team *team, const struct call *call, double work_s)
{
    double terms[3] = {0}, sums[3];
    assert(call->doubles <= 3);
    MPI_Allreduce(terms, sums, call->doubles, MPI_DOUBLE, MPI_SUM, team->comm);
    work(work_s);
}

void make_call(const struct team *team, const struct call *call, double work_s)
{
    if (team->notes) {
        double begin = MPI_Wtime();
        work(work_s);
        note(team->notes, call, MPI_Wtime() - begin);
    } else if (call->peers) {
        exchange(team, call, work_s);
    } else {
        allreduce(team, call, work_s);
    }
}
