/* The calls of rankbench/distributed.h in a library that was built without CUDA. */
#include <rankbench/distributed.h>

#include "kernels/core/absent.h"

/* clang-format off */
ABSENT_CREATE(rb_comm_create, rb_comm, MPI_Comm r, const struct rb_comm_options *o)
ABSENT_CREATE(rb_comm_create_f, rb_comm, MPI_Fint r, const struct rb_comm_options *o)
ABSENT_DESTROY(rb_comm)
ABSENT(rb_comm_alloc, struct rb_comm *c, void **b, size_t n)
ABSENT(rb_comm_allreduce, struct rb_comm *c, const void *x, void *y, int64_t n, enum rb_type t,
       enum rb_op o, rb_stream s)
ABSENT_CREATE(rb_dist_matrix_create, rb_dist_matrix, struct rb_comm *c, const struct rb_dist_csr *a,
              rb_stream s)
ABSENT_DESTROY(rb_dist_matrix)
ABSENT_CREATE(rb_dist_spmv_plan_create, rb_dist_spmv_plan, struct rb_dist_matrix *a,
              const struct rb_spmv_options *o, rb_stream s)
ABSENT_DESTROY(rb_dist_spmv_plan)
ABSENT(rb_dist_spmv_plan_info, const struct rb_dist_spmv_plan *p, struct rb_spmv_info *i)
ABSENT(rb_dist_spmv, struct rb_dist_spmv_plan *p, const void *x, void *y, rb_stream s)
ABSENT_CREATE(rb_dist_cg_plan_create, rb_cg_plan, struct rb_dist_matrix *a,
              const struct rb_cg_options *o, rb_stream s)
