#include "kernels/workload.h"

#define EACH_WORKLOAD(X)                                                                           \
    X(stream)                                                                                      \
    X(reduce)                                                                                      \
    X(segments)                                                                                    \
    X(spmv) X(jacobi1d) X(jacobi2d) X(jor) X(cg) X(pi_quad) X(pi_mc) X(collective) X(link)

#define DECLARE(name) extern const struct workload name##_workload;
#define POINT_AT(name) &name##_workload,

EACH_WORKLOAD(DECLARE)

static const struct workload *const built_in[] = {EACH_WORKLOAD(POINT_AT) NULL};
const struct workload *const *workloads = built_in;
const struct workload *const ceiling_workload = &stream_workload;
