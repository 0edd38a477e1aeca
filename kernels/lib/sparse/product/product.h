/* y = A x for one CSR matrix, by any method. */
#pragma once

#include "kernels/lib/scope.h"
#include "kernels/lib/sparse/csr.h"

BEGIN_C

enum product_kind {
    PRODUCT_CPU,
    PRODUCT_CSR_SCALAR,
    PRODUCT_CSR_VECTOR,
    PRODUCT_CUSPARSE_ALG1,
    PRODUCT_CUSPARSE_ALG2,
    PRODUCT_CUSPARSE_SELL,
    PRODUCT_TUNED,
};

/* How PRODUCT_TUNED stores the matrix; in the order of STORAGE_WORDS. */
enum storage {
    STORAGE_AUTO,
    STORAGE_DIAGONALS,
    STORAGE_SLICES,
    STORAGE_TILES,
    STORAGE_SORTED,
    STORAGE_ROWS
};
#define STORAGE_WORDS WORDS("auto", "diagonals", "slices", "tiles", "sorted", "rows")

struct product {
    enum product_kind kind;
    const struct csr *matrix;
    enum storage storage; /* product_prepare replaces STORAGE_AUTO by its choice */
    bool subtracts;       /* cuSPARSE only: y -= A x */
    int64_t most_padding; /* PRODUCT_CUSPARSE_SELL skips a matrix that needs more */
    void *plan;
};

/* x and y stand for the vectors of later calls. */
int product_prepare(struct product *product, const void *x, void *y, struct scope *scope);
void product_multiply(const struct product *product, const void *x, void *y);

/* The methods behind those two. */
void cpu_multiply(const struct csr *matrix, const void *x, void *y);
GPU_CODE void csr_multiply(const struct product *product, const void *x, void *y);
GPU_CODE int cusparse_prepare(struct product *product, const void *x, void *y, struct scope *scope);
GPU_CODE void cusparse_multiply(const struct product *product, const void *x, void *y);
GPU_CODE int tuned_prepare(struct product *product, struct scope *scope);
GPU_CODE void tuned_multiply(const struct product *product, const void *x, void *y);

END_C
