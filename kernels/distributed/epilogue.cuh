/* The plan of rb_spmv with a solver's own epilogue: see kernels/primitives/spmv/multiply.cuh. */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/distributed/spmv.h"
#include "kernels/primitives/spmv/multiply.cuh"

/* For a matrix with at least one row, and for one type of epilogue in the life of `spmv`. */
template <class T, class Epilogue>
void spmv_with_epilogue(spmv *spmv, const T *x, Epilogue epilogue)
{
    const auto *plan = static_cast<const rb_spmv_plan *>(spmv->plan);
    if (spmv->epilogue_blocks == 0) {
        spmv->epilogue_blocks = 1;
        GPU_TRY(spmv->gpu, (spmv_configure<T, Epilogue>(plan, &spmv->epilogue_blocks)));
    }
    gpu_note(
        spmv->gpu,
        spmv_launch(plan, spmv->epilogue_blocks, x, epilogue, spmv->gpu->streams[STREAM_COMPUTE]),
        "a kernel launch");
}
