#pragma once

#include "kernels/lib/stencil/mesh.h"

BEGIN_C

enum { JACOBI1D_DEPTH = MAX_DEPTH };

GPU_CODE void jacobi1d_strategy(const struct stencil_launch *launch);
GPU_CODE void jacobi1d_textbook(const struct stencil_launch *launch);
GPU_CODE void jacobi1d_tuned(const struct stencil_launch *launch);

END_C
