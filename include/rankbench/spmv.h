/* y = alpha A x + beta y for a sparse matrix on the GPU: plan once, then execute many times. */
#ifndef RB_SPMV_H
#define RB_SPMV_H

#include <rankbench/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most rows, columns or entries of a matrix; the rest of 32 bits is for padding. */
#define RB_CSR_MAX 2000000000

/* Indices count from 0. A row's columns may be in any order, and may repeat. Ascending is fastest.
 */
struct rb_csr {
    enum rb_type type; /* of the values, x and y: RB_F32 or RB_F64 */
    int32_t rows, columns, entries;
    const int32_t *row_offsets; /* rows + 1 of them, from 0 to `entries` */
    const int32_t *column_indices;
    const void *values;
};

/* Built programs hold these numbers, so they never change. Any other is RB_ERROR_FORMAT. */
enum rb_spmv_format {
    RB_SPMV_AUTO = 0,       /* chosen from the matrix's structure, and from the free GPU memory */
    RB_SPMV_DIA = 1,        /* sliced DIA: a copy by diagonals, with no column indices */
    RB_SPMV_MERGE_PATH = 3, /* the caller's CSR, cut into tiles of equal work */
    RB_SPMV_SORTED = 4,     /* a copy in blocks of rows, each sorted by column; not deterministic */
    RB_SPMV_COMPRESSED = 6, /* a copy in tiles of equal size, with 12-bit indices */
    RB_SPMV_JAGGED = 7 /* a copy in tiles of rows sorted by length; up to 1,023 entries a row */
};

struct rb_spmv_options {
    enum rb_spmv_format format;
    bool deterministic; /* rules out RB_SPMV_SORTED */
    uint64_t reserved[8];
};

/* It serves one call at a time: streams that run at once need one each. */
struct rb_spmv_plan;

/*
 * Checks the matrix, chooses a format and builds it. `options` may be NULL. The matrix's arrays
 * must last as long as the plan, and its pattern must not change but by rb_spmv_update_pattern.
 * After a failure `*plan` is NULL.
 *
 * This call allocates, and waits for the GPU, so it cannot be captured in a graph. It clears what
 * cudaGetLastError would return.
 */
rb_status rb_spmv_plan_create(struct rb_spmv_plan **plan, const struct rb_csr *matrix,
                              const struct rb_spmv_options *options, rb_stream stream);

/* Call it when the plan's work has run. NULL is allowed. */
void rb_spmv_plan_destroy(struct rb_spmv_plan *plan);

struct rb_spmv_info {
    enum rb_spmv_format format; /* RB_SPMV_AUTO without rows, or where CG reads the CSR */
    bool deterministic;
    size_t bytes;         /* of GPU memory that the plan holds */
    size_t scratch_bytes; /* that it held besides, while it was built */
    uint64_t reserved[8];
};

rb_status rb_spmv_plan_info(const struct rb_spmv_plan *plan, struct rb_spmv_info *info);

/* The calls below queue their work on `stream` and return. They do not allocate or wait, and
 * they can be captured in a CUDA graph. */

/*
 * x and y must not overlap. With a `beta` of 0, y is not read. With an `alpha` of 0, y becomes
 * beta y, even if A or x holds a NaN. Both numbers are first rounded to the matrix's type.
 *
 * Determinism: if the plan's info says so, the same bits on every run with the same data, GPU model
 * and build of the library. Otherwise the last bits vary.
 */
rb_status rb_spmv(struct rb_spmv_plan *plan, double alpha, const void *x, double beta, void *y,
                  rb_stream stream);

/* Call it after you write new numbers into the matrix's `values`, before the next rb_spmv. */
rb_status rb_spmv_update_values(struct rb_spmv_plan *plan, rb_stream stream);

/* For RB_SPMV_MERGE_PATH only. Call it after you write another matrix with the same counts into the
 * same arrays. It does not check the new indices. */
rb_status rb_spmv_update_pattern(struct rb_spmv_plan *plan, rb_stream stream);

#ifdef __cplusplus
}
#endif

#endif
