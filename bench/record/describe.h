/* What run.yaml says of a run. */
#pragma once

#include "bench/config/plan.h"
#include "bench/place/job.h"
#include "bench/text/tree.h"

/* `arguments` are the command's, its name first, then NULL. The list of attempts is left empty. */
void describe_run(struct branch root, const struct job *job, const struct plan *plan,
                  char *const *arguments);

/* Adds the attempt that starts now to a list of attempts. */
void describe_attempt(struct branch attempts, const struct job *job);
