#include "kernels/lib/deviation.h"

struct deviation deviation_worst(const struct team *team, struct deviation mine)
{
    struct {
        double share;
        int rank;
    } worst = {deviation_share(mine), team->rank};
    MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_DOUBLE_INT, MPI_MAXLOC, team->comm);
    MPI_Bcast(&mine, sizeof mine, MPI_BYTE, worst.rank, team->comm);
    return mine;
}
