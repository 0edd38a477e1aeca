/* Variants of cg, the allreduce and reduce that use MPI. The key `flaw` plants a mistake. */
#include <math.h>
#include <mpi.h>
#include <rankbench/plugin.h>
#include <string.h>

static bool has(struct rb_case *context, const char *flaw)
{
    return strcmp(rb_param_word(context, "flaw"), flaw) == 0;
}

struct solver {
    double *whole, *r, *p, *q, *first_b, *last_x;
    int runs;
};

static double dot(const struct rb_cg_args *args, const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < args->matrix.rows; i++)
        sum += a[i] * b[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, rb_mpi_comm(args->context));
    return sum;
}

static void multiply(const struct rb_cg_args *args, const double *x, double *y)
{
    const struct rb_csr *matrix = &args->matrix;
    double *whole = ((struct solver *)args->state)->whole;
    memset(whole, 0, (size_t)matrix->columns * sizeof *whole);
    memcpy(whole + args->first_row, x, (size_t)matrix->rows * sizeof *x);
    if (!has(args->context, "no-halo"))
        MPI_Allreduce(MPI_IN_PLACE, whole, matrix->columns, MPI_DOUBLE, MPI_SUM,
                      rb_mpi_comm(args->context));
    for (int row = 0; row < matrix->rows; row++) {
        y[row] = 0;
        for (int i = matrix->row_offsets[row]; i < matrix->row_offsets[row + 1]; i++)
            y[row] += ((const double *)matrix->values)[i] * whole[matrix->column_indices[i]];
    }
}

static void set_up_solver(struct rb_cg_args *args)
{
    const struct rb_csr *matrix = &args->matrix;
    struct solver *solver = args->state = rb_alloc(args->context, sizeof *solver);
    double **vectors[] = {&solver->whole, &solver->r,       &solver->p,
                          &solver->q,     &solver->first_b, &solver->last_x};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        *vectors[i] = rb_alloc(args->context, (size_t)matrix->columns * sizeof(double));
    memcpy(solver->first_b, args->b, (size_t)matrix->rows * sizeof(double));
    for (int row = 0; row < matrix->rows; row++)
        for (int i = matrix->row_offsets[row] + 1; i < matrix->row_offsets[row + 1]; i++)
            if (matrix->column_indices[i - 1] >= matrix->column_indices[i])
                rb_fail(args->context, "the columns of a row do not ascend");
}

static double tolerance_of(const struct rb_cg_args *args, int run)
{
    const bool is_early =
        has(args->context, "stops-early") || (run == 2 && has(args->context, "once-early"));
    return args->tolerance * (is_early ? 4 : 1);
}

static void solve(struct rb_cg_args *args)
{
    struct solver *solver = args->state;
    const int rows = args->matrix.rows;
    const double *b = has(args->context, "keeps-b") ? solver->first_b : args->b;
    double *x = args->x, *r = solver->r, *p = solver->p, *q = solver->q;
    if (has(args->context, "keeps-x"))
        memcpy(x, solver->last_x, (size_t)rows * sizeof *x);
    if (has(args->context, "scales-x")) { /* as PETSc's Fischer guess does */
        const double scale = dot(args, b, solver->first_b) / dot(args, b, b);
        for (int i = 0; i < rows; i++)
            x[i] = scale * solver->last_x[i];
    }
    multiply(args, x, q);
    for (int i = 0; i < rows; i++)
        p[i] = r[i] = b[i] - q[i];
    const double goal = pow(tolerance_of(args, solver->runs++), 2) * dot(args, b, b);
    int64_t made = 0;
    for (double rr = dot(args, r, r); rr > goal && made < args->max_iterations; made++) {
        multiply(args, p, q);
        const double alpha = rr / dot(args, p, q), last_rr = rr;
        for (int i = 0; i < rows; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        rr = dot(args, r, r);
        for (int i = 0; i < rows; i++)
            p[i] = r[i] + rr / last_rr * p[i];
    }
    if (made > 0)
        memcpy(solver->last_x, x, (size_t)rows * sizeof *x);
    if (has(args->context, "nan") && args->rank == args->ranks - 1)
        x[0] = NAN;
    if (has(args->context, "overruns"))
        x[rows] = 0;
    if (!has(args->context, "no-count"))
        args->iterations = has(args->context, "counts-0") ? 0 : made;
}

static void set_up_sum(struct rb_allreduce_args *args)
{
    args->state = rb_alloc_comm(args->context, 2 * (size_t)args->count * sizeof(double));
    if (args->nccl || (args->ranks > 1 &&
                       rb_peer_pointer(args->context, args->state, (args->rank + 1) % args->ranks)))
        rb_fail(args->context, "the host has neither NCCL nor peer pointers");
    memcpy((double *)args->state + args->count, args->sendbuf,
           (size_t)args->count * sizeof(double));
}

static void sum(const struct rb_allreduce_args *args)
{
    double *terms = args->state;
    const double *given = has(args->context, "keeps-b") ? terms + args->count : args->sendbuf;
    for (int64_t i = 0; i < args->count; i++)
        terms[i] = has(args->context, "drops-rank") && args->rank == 1 ? 0
                   : has(args->context, "in-f32")                      ? (float)given[i]
                                                                       : given[i];
    const int count = (int)args->count - has(args->context, "drops-last");
    MPI_Allreduce(terms, args->recvbuf, count, MPI_DOUBLE, MPI_SUM, rb_mpi_comm(args->context));
    if (has(args->context, "clears-terms"))
        memset((void *)args->sendbuf, 0, (size_t)args->count * sizeof(double));
}

/* Its sum is right only if the communicator has all of the case's ranks, and no other. */
static void sum_and_count_ranks(const struct rb_reduce_args *args)
{
    int one = 1, ranks = 0;
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, rb_mpi_comm(args->context));
    double own = (double)(ranks - rb_param_count(args->context, "ranks"));
    for (int64_t i = 0; i < args->count; i++)
        own += ((const double *)args->x)[i];
    *(double *)args->result = own;
}

RB_PLUGIN(plugin)
{
    const struct rb_param params[] = {
        {"flaw", "", RB_WORD, "none",
         .words = "none, stops-early, once-early, no-halo, keeps-b, keeps-x, nan, overruns, "
                  "no-count, counts-0, scales-x, clears-terms, drops-rank, drops-last, in-f32"},
        {0},
    };
    const struct rb_variant mine = {"mine", .space = RB_HOST, .dtypes = "f64", .params = params};
    rb_add_cg(plugin, &mine, set_up_solver, solve);
    rb_add_allreduce(plugin, &mine, set_up_sum, sum);

    struct rb_variant reduce = {"undeclared", .space = RB_HOST, .dtypes = "f64", .ops = "sum"};
    rb_add_reduce(plugin, &reduce, NULL, sum_and_count_ranks);
    reduce.name = "mine";
    reduce.flags = RB_USES_MPI;
    rb_add_reduce(plugin, &reduce, NULL, sum_and_count_ranks);
}
