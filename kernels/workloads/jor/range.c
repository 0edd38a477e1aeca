/*
 * Whether a system fits the dtype, as far as its data shows before a sweep. Single values may
 * underflow, as long as what x loses by that is below the rounding of its largest element.
 */
#include <inttypes.h>

#include "kernels/workloads/jor/jor.h"

static int require_omega_range(struct trial *trial)
{
    const double omega = setting_real(trial->settings, "omega");
    if (range_underflows(trial->dtype, omega))
        return range_skip(trial->error, trial->dtype, "omega underflows");
    if (dtype_round(trial->dtype, omega) == 2)
        return range_skip(trial->error, trial->dtype, "omega is rounded to 2");
    return 0;
}

static int require_diagonal_range(struct trial *trial, const double *diagonal)
{
    const struct span rows = system_matrix(trial)->rows;
    for (int64_t i = 0; i < rows.count && !error_status(trial->error); i++)
        if (fabs(diagonal[i]) < range_min(trial->dtype))
            range_skip(trial->error, trial->dtype, "the diagonal of row %" PRId64 " underflows",
                       rows.first + i + 1);
    return trial_agree(trial);
}

/* x takes its size from b, or else from its start. */
static int require_product_range(struct trial *trial, const double *diagonal)
{
    const struct jor_problem *problem = trial->problem;
    const struct span rows = system_matrix(trial)->rows;
    const bool has_b = system_largest(trial, problem->system.b) > 0;
    double from_b = 0;
    for (int64_t i = 0; i < rows.count; i++)
        from_b = max_or_nan(from_b, fabs(problem->system.b[i] / diagonal[i]));
    const double x =
        has_b ? team_max(trial->team, from_b) : system_largest(trial, problem->system.start);
    if (!has_b && x == 0)
        return 0;

    if (setting_real(trial->settings, "omega") * x < range_min(trial->dtype))
        range_skip(trial->error, trial->dtype, "what a sweep adds to x underflows");
    for (int64_t i = 0; i < rows.count && !error_status(trial->error); i++)
        if (fabs(diagonal[i]) * x < range_min(trial->dtype))
            range_skip(trial->error, trial->dtype, "the products of row %" PRId64 " underflow",
                       rows.first + i + 1);
    return trial_agree(trial);
}

int jor_require_system_range(struct trial *trial)
{
    const struct jor_state *state = trial->state;
    struct scope scope = {.error = trial->error};
    const double *diagonal = system_fetch(trial, state->spmv.matrix.split->diagonal, &scope);
    const bool fits = diagonal && !require_omega_range(trial) &&
                      !require_diagonal_range(trial, diagonal) &&
                      !require_product_range(trial, diagonal);
    scope_close(&scope);
    return fits ? 0 : -1;
}
