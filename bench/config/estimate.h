/* The memory and the time that a case will need, as far as its settings tell. */
#pragma once

#include "bench/config/plan_case.h"

/* Bytes on the fullest rank. */
struct case_memory {
    double gpu, host;
};

struct case_memory estimate_memory(const struct plan_case *planned);

/* `submit` adds these up for a job's time limit, and `run` for the time left. */
double estimate_seconds(const struct plan_case *planned);
