/* A rank's halo exchanges and allreduces: either sent, or only noted. */
#pragma once

#include <mpi.h>

enum { MAX_PEERS = 8, MAX_CALLS = 4, MAX_MESSAGE_BYTES = 1 << 26 };

struct message {
    int to, from; /* the same rank, but for a replay */
    int bytes;
    int tag; /* SMPI does not keep the order of short and long messages with one tag */
};

/* A halo exchange if it has peers, and otherwise an allreduce. */
struct call {
    int doubles;
    int peers;
    struct message messages[MAX_PEERS];
};

struct noted_call {
    struct call call;
    int count;
    double overlap_s; /* of all of them together */
};

struct notes {
    int part; /* that made the calls */
    int count;
    struct noted_call calls[MAX_CALLS];
};

struct team {
    MPI_Comm comm;
    int rank, ranks;
    struct notes *notes; /* with these, communication is off */
};

struct team team_of(MPI_Comm comm);

/* Passes simulated time. */
void work(double seconds);

/* Works between the call's begin and its end. An allreduce blocks in its begin, because SMPI's
 * MPI_Iallreduce sends from every rank to every rank. */
void make_call(const struct team *team, const struct call *call, double work_s);
