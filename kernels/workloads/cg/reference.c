/*
 * The classic algorithm on the host, in doubles, from the matrix's source. It shares no loop with a
 * variant. It gives the iterates from a random start, and corrections to a solution.
 *
 * Two correct solves drift apart quickly where A is ill-conditioned. To first order, an iteration
 * multiplies their distance by at most (1 + alpha |A|)^2. So the host goes only as far as this
 * growth leaves a bound that is worth checking.
 */
#include "kernels/core/random.h"
#include "kernels/lib/double_double.h"
#include "kernels/workloads/cg/cg.h"

enum {
    MAX_PROBE_ITERATIONS = 3, /* the third is the first to use a direction that was updated */
    START_WEIGHT = 16,        /* A x outweighs b by this, so that the first residual is rough */
    UPDATE_ROUNDINGS = 8,
    MAX_CORRECTION_STEPS = 100,
};
static const double MAX_RELATIVE_BOUND = 1e-2;

/* A correction ends at this share of its first residual. In a singular system, further steps would
 * chase the part of b that no x can remove. */
static const double CORRECTED_SHARE = 1e-2;

double cg_host_dot(const struct trial *trial, const double *a, const double *b)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    struct double_double sum = {0};
#pragma omp parallel for reduction(double_double : sum)
    for (int64_t i = 0; i < rows; i++)
        sum = dd_add(sum, a[i] * b[i]);
    return dd_value(dd_total(trial->team, sum));
}

/* Returns the largest element of C^-1 x. */
static double choose_start(struct trial *trial, const struct cg_reference *reference)
{
    const struct layout rows = system_matrix(trial)->rows;
    const double *b = ((const struct linear_system *)trial->problem)->b;
    double largest_b = 0;
    for (int64_t i = 0; i < rows.count; i++)
        largest_b = fmax(largest_b, fabs(cg_scale(reference, i) * b[i]));
    const double size = START_WEIGHT * team_max(trial->team, largest_b) / reference->matrix_norm;
    for (int64_t i = 0; i < rows.count; i++) {
        const double unit =
            random_unit(trial->dtype, random_bits(trial->seed, layout_global(&rows, i)));
        reference->random_start[i] =
            dtype_round(trial->dtype, size * (unit - 0.5) * cg_scale(reference, i));
    }
    return size / 2;
}

struct host_solve {
    double *x, *r, *u, *p;
    struct host_product product;
    double gamma;
};

/* From r, the next direction. */
static void turn(struct trial *trial, const struct cg_reference *reference,
                 struct host_solve *solve)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    for (int64_t i = 0; i < rows; i++)
        solve->u[i] =
            solve->r[i] * (reference->inverse_diagonal ? reference->inverse_diagonal[i] : 1);
    const double gamma = cg_host_dot(trial, solve->r, solve->u);
    for (int64_t i = 0; i < rows; i++)
        solve->p[i] = solve->u[i] + (solve->gamma > 0 ? gamma / solve->gamma * solve->p[i] : 0);
    solve->gamma = gamma;
}

/* Returns the largest change of an element of C^-1 x. */
static double step(struct trial *trial, const struct cg_reference *reference,
                   const struct host_solve *solve, double alpha)
{
    double largest = 0;
    for (int64_t i = 0; i < system_matrix(trial)->rows.count; i++) {
        solve->x[i] += alpha * solve->p[i];
        solve->r[i] -= alpha * solve->product.value[i];
        largest = fmax(largest, fabs(alpha * solve->p[i] / cg_scale(reference, i)));
    }
    return team_max(trial->team, largest);
}

static int iterate(struct trial *trial, struct cg_reference *reference, struct host_solve solve)
{
    const struct matrix *matrix = system_matrix(trial);
    const size_t bytes = (size_t)matrix->rows.count * sizeof(double);
    double size_of_x = choose_start(trial, reference);
    memory_copy(HOST, solve.x, reference->random_start, bytes);
    if (system_multiply(trial, solve.x, solve.product))
        return -1;
    for (int64_t i = 0; i < matrix->rows.count; i++)
        solve.r[i] = ((const struct linear_system *)trial->problem)->b[i] - solve.product.value[i];
    turn(trial, reference, &solve);

    const double first_gamma = solve.gamma;
    const double rounding =
        (double)(reference->longest_row + UPDATE_ROUNDINGS) * dtype_roundoff(trial->dtype) +
        (double)matrix->shape.rows * dtype_roundoff(DTYPE_F64);
    double growth = 1;
    for (int iteration = 1; iteration <= MAX_PROBE_ITERATIONS; iteration++) {
        if (system_multiply(trial, solve.p, solve.product))
            return -1;
        const double alpha = solve.gamma / cg_host_dot(trial, solve.p, solve.product.value);
        const bool can_step = alpha > 0 && isfinite(alpha);
        growth *= isnan(alpha) ? INFINITY : pow(1 + fabs(alpha) * reference->matrix_norm, 2);
        /* The errors keep their size while the residual falls. */
        const double relative = rounding * growth * fmax(1, sqrt(first_gamma / solve.gamma));
        if (iteration > 1 && !(can_step && relative <= MAX_RELATIVE_BOUND))
            break;
        size_of_x += step(trial, reference, &solve, can_step ? alpha : 0);
        reference->probe_iterations = iteration;
        reference->last = (struct host_iterate){solve.x, rounding * growth * size_of_x, growth};
        if (iteration == 1) {
            memory_copy(HOST, reference->first.x, solve.x, bytes);
            reference->first.error_bound = reference->last.error_bound;
            reference->first.error_growth = growth;
        }
        if (!can_step)
            break;
        turn(trial, reference, &solve);
    }
    return 0;
}

int cg_solve_on_host(struct trial *trial, struct cg_reference *reference)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    struct scope scope = {.error = trial->error};
    struct host_solve solve = {0};
    double **kept[] = {&reference->random_start, &reference->first.x, &solve.x};
    double **temporary[] = {&solve.r, &solve.u, &solve.p, &solve.product.value,
                            &solve.product.magnitude};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        *kept[i] = scope_alloc(trial->problem_scope, HOST, rows, sizeof(double));
    for (size_t i = 0; i < COUNT_OF(temporary); i++)
        *temporary[i] = scope_alloc(&scope, HOST, rows, sizeof(double));
    const int status = trial_agree(trial) ? -1 : iterate(trial, reference, solve);
    scope_close(&scope);
    return status;
}

/* Goes to the best point along p, for the matrix that the user gave. False if there is none. */
static bool search_along_p(struct trial *trial, const struct cg_reference *weighted,
                           const struct host_solve *solve)
{
    if (system_multiply_as(trial, DTYPE_F64, solve->p, solve->product))
        return false;
    const double curvature = cg_host_dot(trial, solve->p, solve->product.value);
    const double alpha = cg_host_dot(trial, solve->p, solve->r) / curvature;
    if (!(curvature > 0 && isfinite(alpha)))
        return false;
    step(trial, weighted, solve, alpha);
    return true;
}

/*
 * The first direction is x itself. Rounding does most harm along the eigenvectors of the smallest
 * eigenvalues, which make up most of x, and which the later steps are slow to find. Those steps
 * have the rows' weights as their preconditioner, so they treat all rows alike.
 */
static void correct(struct trial *trial, const double *x, const struct true_residual *residual,
                    struct host_solve solve)
{
    const struct cg_reference weighted = {.inverse_diagonal = residual->weight};
    memory_copy(HOST, solve.p, x, (size_t)system_matrix(trial)->rows.count * sizeof *x);
    search_along_p(trial, &weighted, &solve);
    for (int i = 0; i < MAX_CORRECTION_STEPS; i++) {
        turn(trial, &weighted, &solve);
        if (system_norm(trial, solve.u, NULL) <= CORRECTED_SHARE * residual->weighted_size ||
            !search_along_p(trial, &weighted, &solve))
            return;
    }
}

double cg_correction_size(struct trial *trial, const double *x,
                          const struct true_residual *residual)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    struct scope scope = {.error = trial->error};
    struct host_solve solve = {.r = residual->r};
    double **vectors[] = {&solve.x, &solve.u, &solve.p, &solve.product.value,
                          &solve.product.magnitude};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        *vectors[i] = scope_alloc_zeroed(&scope, HOST, rows, sizeof(double));
    double size = NAN;
    if (!trial_agree(trial)) {
        correct(trial, x, residual, solve);
        size = system_norm(trial, solve.x, NULL) / system_norm(trial, x, NULL);
    }
    scope_close(&scope);
    return size;
}
