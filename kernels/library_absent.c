/* The calls of a library that was built without CUDA. */
#include <rankbench/cg.h>
#include <rankbench/reduce.h>

#include "kernels/core/absent.h"
#include "kernels/core/error.h"
#include "kernels/primitives/reduce/shape.h"

const char *cuda_error_message(int error)
{
    return "a CUDA error";
}

size_t rb_workspace_bytes(void)
{
    return WORKSPACE_BYTES;
}

/* clang-format off */
ABSENT(rb_workspace_init, struct rb_workspace *w, void *m, size_t n, rb_stream s)
ABSENT(rb_reduce, const struct rb_reduction *r, const struct rb_workspace *w, rb_stream s)
ABSENT(rb_reduce_exact, const struct rb_reduction *r, const struct rb_workspace *w, rb_stream s)
ABSENT(rb_reduce_segments, const struct rb_segments *r, const struct rb_workspace *w, rb_stream s)
ABSENT(rb_superaccumulator_add, int64_t *a, const struct rb_reduction *r, rb_stream s)
ABSENT(rb_superaccumulator_round, int64_t *a, int n, enum rb_type t, void *r, rb_stream s)

ABSENT_CREATE(rb_spmv_plan_create, rb_spmv_plan, const struct rb_csr *a,
              const struct rb_spmv_options *o, rb_stream s)
ABSENT_DESTROY(rb_spmv_plan)
ABSENT(rb_spmv_plan_info, const struct rb_spmv_plan *p, struct rb_spmv_info *i)
ABSENT(rb_spmv, struct rb_spmv_plan *p, double a, const void *x, double b, void *y, rb_stream s)
ABSENT(rb_spmv_update_values, struct rb_spmv_plan *p, rb_stream s)
ABSENT(rb_spmv_update_pattern, struct rb_spmv_plan *p, rb_stream s)

ABSENT_CREATE(rb_cg_plan_create, rb_cg_plan, const struct rb_csr *a, const struct rb_cg_options *o,
              rb_stream s)
ABSENT_DESTROY(rb_cg_plan)
ABSENT(rb_cg_plan_info, const struct rb_cg_plan *p, struct rb_spmv_info *i)
ABSENT(rb_cg_solve, struct rb_cg_plan *p, const struct rb_cg_system *b, struct rb_cg_result *r,
       rb_stream s)
ABSENT(rb_cg_wait, struct rb_cg_plan *p, struct rb_cg_result *r, rb_stream s)
