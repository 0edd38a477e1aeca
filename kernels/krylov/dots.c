/* The dot products on their way from a rank's sums to the totals of all ranks. */
#include "kernels/krylov/cg.h"

enum { SETS = 2 };

static bool fetches(const struct cg_dots *dots)
{
    return dots->route == DOTS_FROM_BLAS || dots->route == DOTS_TO_HOST;
}

/* A rank that is alone rounds its exact sums in the pass that makes them. */
static bool sends_superaccumulators(const struct cg_dots *dots)
{
    return dots->route == DOTS_EXACT && dots->comm->is_divided;
}

int dots_init(struct cg_dots *dots, struct rb_comm *comm, struct scope *scope, enum dot_route route)
{
    const int64_t count = (int64_t)SETS * CG_DOTS;
    *dots = (struct cg_dots){
        route,
        comm,
        .rounded = {.count = count, DTYPE_F64, COMM_SUM},
        .exact = {.count = count * RB_SUPERACCUMULATOR_WORDS, DTYPE_I64, COMM_SUM},
    };
    if (comm_alloc_reduction(comm, scope, &dots->rounded))
        return -1;
    dots->sums = route == DOTS_FROM_BLAS ? dots->on_host : dots->rounded.sendbuf;
    dots->totals = fetches(dots) ? dots->on_host : dots->sums;
    return sends_superaccumulators(dots) ? comm_alloc_reduction(comm, scope, &dots->exact) : 0;
}

/* The part of the buffers for a range of the current set. */
static struct reduction part_of(const struct cg_dots *dots, const struct reduction *whole,
                                struct dot_range range)
{
    const int64_t each = whole->count / SETS / CG_DOTS;
    const size_t bytes = (size_t)each * dtype_size(whole->dtype);
    char *sendbuf = (char *)whole->sendbuf + range.first * bytes;
    char *recvbuf = (char *)whole->recvbuf + (dots->set * CG_DOTS + range.first) * bytes;
    return (struct reduction){sendbuf, recvbuf, each * (range.last - range.first + 1), whole->dtype,
                              whole->op};
}

static struct reduction next_reduction(struct cg_dots *dots, struct dot_range range)
{
    const bool has_residual = range.first != DOT_DELTA;
    dots->set ^= has_residual && dots->comm->ranks > 1;
    return part_of(dots, sends_superaccumulators(dots) ? &dots->exact : &dots->rounded, range);
}

static void take_totals(struct cg_dots *dots, struct dot_range range, void *arrived)
{
    const struct reduction rounded = part_of(dots, &dots->rounded, range);
    if (fetches(dots)) {
        memory_read(dots->comm->gpu, dots->on_host + range.first, arrived,
                    reduction_bytes(&rounded));
    } else if (sends_superaccumulators(dots)) {
        cg_round_exact(dots->comm->gpu, arrived, (int)rounded.count, rounded.recvbuf);
        dots->totals = (double *)rounded.recvbuf - range.first;
    } else {
        dots->totals = (double *)arrived - range.first;
    }
}

void dots_reduce(struct cg_dots *dots, struct dot_range range)
{
    struct reduction reduction = next_reduction(dots, range);
    if (!fetches(dots)) {
        take_totals(dots, range, comm_allreduce(dots->comm, &reduction));
        return;
    }
    reduction.sendbuf = dots->sums + range.first;
    reduction.recvbuf = dots->on_host + range.first;
    comm_allreduce_to_host(dots->comm, &reduction,
                           dots->route == DOTS_FROM_BLAS ? HOST : dots->comm->gpu);
}

bool dots_reduce_in_kernel(struct cg_dots *dots, struct dot_range range, struct cg_task *task)
{
    if (dots->route < DOTS_ON_GPU || !dots->comm->direct.has_sums)
        return false;
    task->reduces = true;
    task->reduced = range;
    task->boxes = dots->comm->direct.boxes;
    dots->totals = dots->sums;
    return true;
}

/* An allreduce with a begin and an end takes its sums on the GPU. One rank saves that detour. */
static bool has_totals_already(const struct cg_dots *dots)
{
    return dots->route == DOTS_FROM_BLAS && !dots->comm->is_divided;
}

void dots_reduce_begin(struct cg_dots *dots, struct dot_range range)
{
    if (has_totals_already(dots))
        return;
    const struct reduction reduction = next_reduction(dots, range);
    if (dots->route == DOTS_FROM_BLAS)
        memory_write(dots->comm->gpu, reduction.sendbuf, dots->on_host + range.first,
                     reduction_bytes(&reduction));
    dots->arriving = comm_allreduce_begin(dots->comm, &reduction);
}

void dots_reduce_end(struct cg_dots *dots, struct dot_range range)
{
    if (has_totals_already(dots))
        return;
    comm_allreduce_end(dots->comm);
    take_totals(dots, range, dots->arriving);
}
