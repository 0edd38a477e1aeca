/* What the return value of a workload's step means. */
#pragma once

#include "kernels/core/error.h"

/* -1 if the step returned non-zero or described an error; `error` then has a cause. */
static inline int step_status(const char *step, int returned, struct error *error)
{
    if (returned != 0)
        error_set(error, "%s returned %d without describing an error", step, returned);
    return error_status(error);
}
