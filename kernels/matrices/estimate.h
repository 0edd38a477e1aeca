/* The size of a matrix, before it is opened. */
#pragma once

#include "kernels/matrices/spec.h"

/* Quick, and close enough to estimate memory. For a spec that passed matrix_check. */
struct matrix_shape matrix_estimate(const struct matrix_spec *spec);
