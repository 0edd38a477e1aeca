#include "kernels/lib/twofold.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static void join(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    const struct twofold *terms = in;
    struct twofold *sums = inout;
    for (int i = 0; i < *count; i++)
        sums[i] = twofold_join(sums[i], terms[i]);
}

struct twofold twofold_total(const struct team *team, struct twofold mine)
{
    MPI_Op operation;
    MPI_Op_create(join, false, &operation);
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_C_DOUBLE_COMPLEX, operation, team->comm);
    MPI_Op_free(&operation);
    return mine;
}
