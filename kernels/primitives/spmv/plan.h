/* What a plan holds, and the launchers that build it. Each format's .cuh file has its method. */
#pragma once

#include <rankbench/spmv.h>

#include "kernels/primitives/spmv/builder.h"

BEGIN_C

/* A slice is 32 rows, and it has one value for each of them on each of its diagonals. */
struct diagonals {
    int rows;
    int width;      /* diagonals in every slice, which saves a dependent load; or 0 */
    int64_t *start; /* of each slice's diagonals, where the width varies */
    struct diagonal_header *header;
    void *value;
};

struct merge_path {
    int tiles;
    struct path_point *cut; /* before each tile, and after the last */
    uint64_t *parts;        /* of shared rows */
};

/* It stores `rows` rows for each panel. */
struct compressed {
    int rows, panels;
    const int *first_entry; /* of each stored row, in the CSR arrays */
    int64_t *row_start;     /* of each stored row, with one entry in each empty one */
    int tiles;
    struct tile_header *tile;
    unsigned *code;   /* of each thread */
    uint16_t *column; /* each tile's distinct ones, with 16 or 32 bits */
    void *value;
    uint64_t *parts; /* of shared rows */
    void *panel_sums;
};

struct sorted {
    int blocks, sums_per_block;
    int max_sum_bytes; /* of shared memory, for any matrix on this GPU */
    int *start;        /* of each block's entries */
    int *column;
    uint16_t *sum_index; /* within the block */
    void *value;
    int *csr_entry; /* where each value comes from */

    /* The sums are the rows', then the long rows' pieces. */
    int pieces, long_row_count;
    int *long_rows;
    int64_t *first_piece; /* of each row */
    void *piece_sums;
};

struct rb_spmv_plan {
    struct rb_csr csr;
    enum rb_spmv_format format;
    struct diagonals diagonals;
    struct merge_path merge_path;
    struct compressed compressed;
    struct sorted sorted;

    int sm_count;
    int resident_blocks; /* of rb_spmv's kernel */
    struct allocations memory;
    size_t scratch_bytes;
};

struct csr_findings {
    bool bad_row_offsets, bad_column_index;
    bool skewed; /* a row is many times as long as the mean */
};

/* It reads no index that the sizes do not cover, so a malformed matrix is safe here. */
struct csr_findings csr_inspect(struct builder *builder, const struct rb_csr *csr);

/* Whether most fetches of x need a cache line each. For a matrix with many thousand entries. */
bool csr_is_scattered(struct builder *builder, const struct rb_csr *csr);

/* These return false, with no failure, for a matrix that the format does not suit. */
bool diagonals_build(struct builder *builder, struct diagonals *diagonals, const struct rb_csr *csr,
                     double max_bytes);
bool merge_path_build(struct builder *builder, struct merge_path *path, const struct rb_csr *csr);
bool compressed_build(struct builder *builder, struct compressed *compressed,
                      const struct rb_csr *csr, int panels);
bool sorted_build(struct builder *builder, struct sorted *sorted, const struct rb_csr *csr);

/* These copy the matrix's values into a built format. */
cudaError_t diagonals_fill(const struct diagonals *diagonals, const struct rb_csr *csr,
                           cudaStream_t stream);
cudaError_t compressed_fill(const struct compressed *compressed, const struct rb_csr *csr,
                            cudaStream_t stream);
cudaError_t sorted_fill(const struct sorted *sorted, const struct rb_csr *csr, cudaStream_t stream);

/* Builds the format that the options name, or else the fastest, and sets the plan's `format`. */
void format_build(struct builder *builder, struct rb_spmv_plan *plan,
                  struct rb_spmv_options options, bool skewed);

/* rb_spmv's kernels. */
cudaError_t axpby_configure(struct rb_spmv_plan *plan);
cudaError_t axpby_launch(const struct rb_spmv_plan *plan, double alpha, const void *x, double beta,
                         void *y, cudaStream_t stream);

END_C
