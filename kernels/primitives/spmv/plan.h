/* What a plan holds, and the launchers that build it. Each format's .cuh file has its method. */
#pragma once

#include <rankbench/spmv.h>

#include "kernels/core/status.h"

/*
 * What building a format takes: a stream, the GPU's limits, and memory. The first failure is kept,
 * and the steps after it do nothing, so a caller may take several steps and look once.
 */

BEGIN_C

/* GPU arrays that are freed together. */
struct allocations {
    struct allocation *newest;
    size_t bytes;
};

struct builder {
    cudaStream_t stream;
    rb_status status;
    int sm_count, max_shared_bytes, l2_bytes;
    struct allocations kept, scratch; /* the plan's, and those that end with the building */
};

struct builder builder_begin(cudaStream_t stream);

/* Waits for the stream and frees the scratch arrays. Returns the first failure. */
rb_status builder_end(struct builder *builder);

void builder_note(struct builder *builder, cudaError_t error);

/* NULL after a failure, and never for 0 bytes. */
void *builder_alloc(struct builder *builder, struct allocations *owner, size_t bytes);

/* Frees what was allocated since `earlier` was copied from it. */
void allocations_rewind(struct allocations *allocations, struct allocations earlier);

static inline void allocations_free(struct allocations *allocations)
{
    const struct allocations none = {NULL, 0};
    allocations_rewind(allocations, none);
}

void builder_clear(struct builder *builder, void *array, size_t bytes);

/* Waits for the stream. After a failure it leaves `host` as it is. */
void builder_read(struct builder *builder, void *host, const void *source, size_t bytes);

/* Turns `count` sizes into their starts, puts the total behind them, and returns it. */
int64_t sizes_to_starts(struct builder *builder, int64_t *sizes, int64_t count);

struct key_value_arrays {
    uint64_t *keys;
    int *values;
};

/* By the keys' bits from `first_bit` up to `end_bit`. Returns the arrays that hold the result. */
struct key_value_arrays sort_pairs(struct builder *builder, struct key_value_arrays pairs,
                                   struct key_value_arrays spare, int count, int first_bit,
                                   int end_bit);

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

/* It stores `rows` rows for each panel. With a `height` above 1, a stored row is a bundle of up to
 * that many rows of the matrix, and there is one panel. */
struct compressed {
    int rows, panels, height, inverse_height;
    const int *row_of; /* each bundle's `height` rows, or -1; NULL if they are 0, 1, 2 and so on */
    const int *first_entry; /* of each row, or of each of its parts, in the CSR arrays */
    int64_t *row_start;     /* of each stored row, with one entry in each empty one */
    int tiles;
    struct tile_header *tile;
    unsigned *code;   /* of each team */
    uint16_t *column; /* each tile's distinct ones, with 16 or 32 bits */
    void *value;
    uint64_t *parts; /* of shared rows */
    void *panel_sums;
    bool fits_l2;
    int lookahead; /* tiles between a block's own and the one that it prefetches for */
};

enum { JAGGED_MAX_ROW = 1023 };

struct jagged {
    int tiles;
    struct jagged_header *header;
    void *data;
    int sum_units, column_units; /* of 16 bytes, in shared memory */
    int shared_bytes;            /* of a block */
    int max_shared_bytes;        /* for any matrix on this GPU */
    bool fits_l2;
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
    struct jagged jagged;
    struct sorted sorted;

    int sm_count;
    int resident_blocks; /* of rb_spmv's kernel */
    int more_waves;      /* for DIA and jagged: between waves, a transport's kernel gets an SM */
    struct allocations memory;
    size_t scratch_bytes;
};

struct csr_findings {
    bool bad_row_offsets, bad_column_index;
    int longest_row;
};

/* All checks of a matrix that need no kernel. */
rb_status csr_check_arrays(const struct rb_csr *csr, cudaStream_t stream);

/* It reads no index that the sizes do not cover, so a malformed matrix is safe here. */
struct csr_findings csr_inspect(struct builder *builder, const struct rb_csr *csr);

/* The distinct pieces of x, of `piece_bytes` each, that an entry adds to those of the entries
 * near it. It takes samples, from a matrix with many thousand entries. */
double csr_fetches_per_entry(struct builder *builder, const struct rb_csr *csr, int piece_bytes);

/* For each row, the first row of its node: of the few consecutive rows that have the same columns.
 * The array is scratch memory. */
int *csr_find_nodes(struct builder *builder, const struct rb_csr *csr);

/* Whether rows that are near in the matrix's graph are far apart in its order. If the vectors keep
 * that order, a new one must also pay for scattered stores to y. */
bool csr_gains_from_order(struct builder *builder, const struct rb_csr *csr, int longest_row,
                          bool vectors_keep_order);

/* For such a matrix: the row at each place of a better order, in scratch memory. The rows of a node
 * stay together. */
const int *csr_find_order(struct builder *builder, const struct rb_csr *csr);

/* These return false, with no failure, for a matrix that the format does not suit. */
bool diagonals_build(struct builder *builder, struct diagonals *diagonals, const struct rb_csr *csr,
                     double max_bytes);
bool merge_path_build(struct builder *builder, struct merge_path *path, const struct rb_csr *csr);
bool compressed_build(struct builder *builder, struct compressed *compressed,
                      const struct rb_csr *csr, int panels, const int *order);
bool jagged_build(struct builder *builder, struct jagged *jagged, const struct rb_csr *csr);
bool sorted_build(struct builder *builder, struct sorted *sorted, const struct rb_csr *csr);

/* Finds the cuts for the matrix's present row offsets. It only queues work. */
void merge_path_cut(struct builder *builder, const struct merge_path *path,
                    const struct rb_csr *csr);

/* These copy the matrix's values into a built format. */
cudaError_t diagonals_fill(const struct diagonals *diagonals, const struct rb_csr *csr,
                           cudaStream_t stream);
cudaError_t compressed_fill(const struct compressed *compressed, const struct rb_csr *csr,
                            cudaStream_t stream);
cudaError_t jagged_fill(const struct jagged *jagged, const struct rb_csr *csr, cudaStream_t stream);
cudaError_t sorted_fill(const struct sorted *sorted, const struct rb_csr *csr, cudaStream_t stream);

/* Builds the format that the options name, or else the fastest, and sets the plan's `format`. */
void format_build(struct builder *builder, struct rb_spmv_plan *plan,
                  struct rb_spmv_options options, bool is_ordered, int longest_row);

/* As rb_spmv_plan_create. With `is_ordered` it chooses a format that sums each row in the order of
 * its entries, or gives RB_ERROR_FORMAT. */
rb_status spmv_plan_create(struct rb_spmv_plan **plan, const struct rb_csr *matrix,
                           struct rb_spmv_options options, bool is_ordered, rb_stream stream);

/* rb_spmv's kernels. */
cudaError_t axpby_configure(struct rb_spmv_plan *plan);
cudaError_t axpby_launch(const struct rb_spmv_plan *plan, double alpha, const void *x, double beta,
                         void *y, cudaStream_t stream);

END_C
