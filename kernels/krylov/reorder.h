/* A copy of a system's matrix, in an order in which neighbours are close. Each row keeps the order
 * of its entries, so its sum keeps its bits. */
#pragma once

#include "kernels/primitives/spmv/plan.h"

BEGIN_C

struct reordered {
    const int32_t *given_rows; /* the caller's row at each place; NULL if there is no copy */
    struct rb_csr csr;
    struct allocations memory;
    size_t scratch_bytes;
};

/* Whether a new order would gain much. False for a malformed matrix, which the SpMV's plan refuses.
 */
rb_status has_poor_order(bool *is_poor, const struct rb_csr *csr, cudaStream_t stream);

/* It leaves `system` empty if memory is short. Otherwise the caller frees its `memory`. */
rb_status reorder_system(struct reordered *system, const struct rb_csr *csr, cudaStream_t stream);

END_C
