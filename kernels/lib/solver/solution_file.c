/*
 * Many cases, attempts and jobs may write one file, and an earlier one may have left a better x. So
 * the file's x is judged against the system of this case, just as the new one is. But a poor x of
 * this system and the solution of another look alike in that test, so the file has a label too.
 */
#include "kernels/lib/solver/linear_system.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "kernels/lib/solver/solver.h"
#include "kernels/matrices/files/vector_file.h"
#include "kernels/workload.h"

/* A label is one of these, and the system's checksum. Nothing in it depends on the ranks. */
static const char SOLVED[] = "rankbench: solution of system ";
static const char UNFINISHED[] = "rankbench: unfinished x of system ";

/* A file with no label may hold a solution. An unfinished x must be this many times better. */
static const double UNLABELLED_MARGIN = 1000;

struct candidate {
    const double *x;
    double residual; /* in the system of this case; NaN for what is no vector of its length */
    bool is_solved, is_unfinished; /* neither, for a file with no label */
    bool is_of_this_system;
};

static double residual_of(struct trial *trial, const double *x)
{
    const struct linear_system *system = trial->problem;
    struct scope scope = {.error = trial->error};
    struct true_residual residual;
    const int failed = system_true_residual(trial, x, &scope, &residual);
    scope_close(&scope);
    if (failed)
        return NAN;
    if (system_largest(trial, system->given_b) == 0)
        return residual.weighted_size / system_norm(trial, x, NULL);
    return max_or_nan(residual.norm, residual.weighted_norm / HIDDEN_ROWS_RATIO);
}

static struct candidate candidate_of_case(struct trial *trial, const struct outcome *outcome)
{
    const struct solver *solver = trial->state;
    const double residual = residual_of(trial, solver->solution);
    const bool is_solved =
        outcome->status == STATUS_OK &&
        (solver->options.criterion.tolerance > 0 || residual <= solver_goal(trial));
    return (struct candidate){solver->solution, residual, is_solved, !is_solved, true};
}

/* The file may hold anything, so a failure to read it is no error of the case. */
static struct candidate candidate_of_file(struct trial *trial, const char *path,
                                          const char *checksum, struct scope *scope)
{
    const struct vector_comment label = vector_file_comment(path, trial->team);
    struct candidate file = {
        .residual = NAN,
        .is_solved = strncmp(label.text, SOLVED, strlen(SOLVED)) == 0,
        .is_unfinished = strncmp(label.text, UNFINISHED, strlen(UNFINISHED)) == 0,
        .is_of_this_system = strstr(label.text, checksum),
    };
    const struct layout rows = system_matrix(trial)->rows;
    double *x = scope_alloc(scope, HOST, rows.count, sizeof *x);
    if (!trial_agree(trial) && !system_read_file(trial, path, x, &(struct error){0})) {
        file.x = x;
        file.residual = residual_of(trial, x);
    }
    return file;
}

/* NULL if the case's x takes the place of the file's. */
static const char *why_kept(const struct candidate *file, const struct candidate *own)
{
    const bool may_replace = own->is_solved || file->is_unfinished || file->is_of_this_system;
    if (!may_replace && file->is_solved)
        return "holds the solution of another system";
    if (file->residual < own->residual)
        return "holds an x with a smaller residual";
    if (!may_replace && !(UNLABELLED_MARGIN * own->residual <= file->residual))
        return "may hold the solution of another system";
    return NULL;
}

static void publish(struct trial *trial, struct vector_draft *draft, const double *x,
                    bool is_solved, const char *checksum)
{
    struct vector_comment label;
    snprintf(label.text, sizeof label.text, "%s%s", is_solved ? SOLVED : UNFINISHED, checksum);
    const struct layout *rows = &system_matrix(trial)->rows;
    const struct span part = rows->starts ? rows->range : team_span(trial->team, rows->total);
    struct scope scope = {.error = trial->error};
    double *even = rows->starts ? NULL : scope_alloc(&scope, HOST, part.count, sizeof *even);
    if (rows->starts ||
        !layout_move(rows, trial->team, TO_EVEN_PARTS, (double *)x, even, trial->error))
        vector_draft_publish(draft, trial->team, part, rows->starts ? x : even, label,
                             trial->error);
    scope_close(&scope);
}

/* Returns why the file is kept, or NULL. */
static const char *offer(struct trial *trial, const struct outcome *outcome, const char *path,
                         struct scope *scope)
{
    char checksum[17];
    snprintf(checksum, sizeof checksum, "%016" PRIx64, system_checksum(trial));
    const struct candidate own = candidate_of_case(trial, outcome);
    struct vector_draft *draft = vector_draft_open(path, trial->team, scope);
    if (!draft)
        return NULL;
    struct stat status;
    const struct candidate file =
        team_any(trial->team, trial->team->rank == 0 && !stat(path, &status) && status.st_size)
            ? candidate_of_file(trial, path, checksum, scope)
            : (struct candidate){.residual = NAN, .is_unfinished = true};

    /* An x that is better than a solution is one too, whichever of them came first. */
    const char *cause = why_kept(&file, &own);
    if (!cause)
        publish(trial, draft, own.x, own.is_solved || (file.is_solved && file.is_of_this_system),
                checksum);
    else if (own.is_solved && file.is_unfinished)
        publish(trial, draft, file.x, true, checksum);
    return cause;
}

static void tell_not_saved(struct outcome *outcome, const char *cause)
{
    const size_t length = strlen(outcome->reason);
    snprintf(outcome->reason + length, sizeof outcome->reason - length, "%sx is not saved%s%s",
             length ? "; " : "", cause ? ": the solution file " : "", cause ? cause : "");
}

int solution_file_save(struct trial *trial, struct outcome *outcome)
{
    const char *path = setting_path(trial->settings, "solution");
    const bool has_x = ((const struct solver *)trial->state)->solution;
    struct scope scope = {.error = trial->error};
    const char *cause = has_x ? offer(trial, outcome, path, &scope) : NULL;
    scope_close(&scope);
    if (path && (cause || !has_x) && !error_status(trial->error))
        tell_not_saved(outcome, cause);
    return error_status(trial->error);
}
