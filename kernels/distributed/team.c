#include "kernels/distributed/team.h"

#include <math.h>
#include <string.h>
#include <time.h>

static const char ORIGIN[] = "rank ";

struct team team_of(MPI_Comm comm)
{
    struct team team = {.comm = comm};
    MPI_Comm_rank(comm, &team.rank);
    MPI_Comm_size(comm, &team.size);
    team.parts = team.size;
    return team;
}

int team_spread_error(const struct team *team, struct error *error)
{
    struct {
        int kind, rank;
    } worst = {(int)error->kind, team->rank};
    MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MAXLOC, team->comm);
    if (worst.kind == ERROR_NONE)
        return 0;
    MPI_Bcast(error, sizeof *error, MPI_BYTE, worst.rank, team->comm);
    return -1;
}

int team_agree(const struct team *team, struct error *error)
{
    if (error->kind >= ERROR_FAILED && strncmp(error->text, ORIGIN, strlen(ORIGIN)) != 0) {
        char host[MPI_MAX_PROCESSOR_NAME];
        int length = 0;
        MPI_Get_processor_name(host, &length);
        error_prefix(error, "%s%d on %s: ", ORIGIN, team->rank, host);
    }
    return team_spread_error(team, error);
}

int64_t team_count(const struct team *team, int64_t local)
{
    MPI_Allreduce(MPI_IN_PLACE, &local, 1, MPI_INT64_T, MPI_SUM, team->comm);
    return local;
}

bool team_any(const struct team *team, bool local)
{
    return team_count(team, local) > 0;
}

double team_sum(const struct team *team, double local)
{
    MPI_Allreduce(MPI_IN_PLACE, &local, 1, MPI_DOUBLE, MPI_SUM, team->comm);
    return local;
}

double team_max(const struct team *team, double local)
{
    double largest_and_nan[] = {local, isnan(local) ? 1 : 0};
    MPI_Allreduce(MPI_IN_PLACE, largest_and_nan, 2, MPI_DOUBLE, MPI_MAX, team->comm);
    return largest_and_nan[1] > 0 ? NAN : largest_and_nan[0];
}

int team_broadcast_highest(const struct team *team, double key, void *data, int bytes)
{
    struct {
        double key;
        int rank;
    } highest = {key, team->rank};
    MPI_Allreduce(MPI_IN_PLACE, &highest, 1, MPI_DOUBLE_INT, MPI_MAXLOC, team->comm);
    MPI_Bcast(data, bytes, MPI_BYTE, highest.rank, team->comm);
    return highest.rank;
}

void team_await(const struct team *team, void *data, int bytes)
{
    const struct timespec interval = {.tv_nsec = 500000};
    MPI_Request request;
    MPI_Ibcast(data, bytes, MPI_BYTE, 0, team->comm, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
        nanosleep(&interval, NULL);
}

enum { PIECE_BYTES = 1 << 22, TAG = 0x7f01 };

void team_send(const struct team *team, int peer, const void *data, int64_t count, size_t size)
{
    for (int64_t at = 0, bytes = count * (int64_t)size; at < bytes; at += PIECE_BYTES)
        MPI_Send((const char *)data + at, (int)min_i64(bytes - at, PIECE_BYTES), MPI_BYTE, peer,
                 TAG, team->comm);
}

void team_receive(const struct team *team, int peer, void *data, int64_t count, size_t size)
{
    for (int64_t at = 0, bytes = count * (int64_t)size; at < bytes; at += PIECE_BYTES)
        MPI_Recv((char *)data + at, (int)min_i64(bytes - at, PIECE_BYTES), MPI_BYTE, peer, TAG,
                 team->comm, MPI_STATUS_IGNORE);
}
