/* A ring allreduce on the host, over MPI: a reduce-scatter, then an allgather. */
#include <mpi.h>
#include <rankbench/plugin.h>
#include <string.h>

struct piece {
    double *values;
    int count;
};

/* The sum has one piece for each rank. `index` counts around the ring. */
static struct piece piece_of(const struct rb_allreduce_args *args, int index)
{
    const int64_t piece = (index + args->ranks) % args->ranks;
    const int64_t first = args->count * piece / args->ranks;
    const int64_t end = args->count * (piece + 1) / args->ranks;
    return (struct piece){(double *)args->recvbuf + first, (int)(end - first)};
}

static void pass_on(const struct rb_allreduce_args *args, struct piece sent, struct piece received)
{
    const int next = (args->rank + 1) % args->ranks;
    const int previous = (args->rank + args->ranks - 1) % args->ranks;
    MPI_Sendrecv(sent.values, sent.count, MPI_DOUBLE, next, 0, received.values, received.count,
                 MPI_DOUBLE, previous, 0, rb_mpi_comm(args->context), MPI_STATUS_IGNORE);
}

static void setup(struct rb_allreduce_args *args)
{
    args->state = rb_alloc(args->context, (size_t)(args->count / args->ranks + 1) * sizeof(double));
}

static void run(const struct rb_allreduce_args *args)
{
    double *arrived = args->state;
    if (args->recvbuf != args->sendbuf)
        memcpy(args->recvbuf, args->sendbuf, (size_t)args->count * sizeof(double));
    for (int step = 0; step < args->ranks - 1; step++) {
        const struct piece sum = piece_of(args, args->rank - step - 1);
        pass_on(args, piece_of(args, args->rank - step), (struct piece){arrived, sum.count});
        for (int i = 0; i < sum.count; i++)
            sum.values[i] += arrived[i];
    }
    for (int step = 0; step < args->ranks - 1; step++)
        pass_on(args, piece_of(args, args->rank - step + 1), piece_of(args, args->rank - step));
}

RB_PLUGIN(plugin)
{
    const struct rb_variant variant = {
        .name = "mpi-ring",
        .help = "a ring of MPI_Sendrecv",
        .space = RB_HOST,
        .dtypes = "f64",
    };
    rb_add_allreduce(plugin, &variant, setup, run);
}
