#include "kernels/lib/sparse/product/product.h"

static bool uses_cusparse(const struct product *product)
{
    return product->kind >= PRODUCT_CUSPARSE_ALG1 && product->kind <= PRODUCT_CUSPARSE_SELL;
}

int product_prepare(struct product *product, const void *x, void *y, struct scope *scope)
{
    if (product->kind == PRODUCT_TUNED)
        return tuned_prepare(product, scope);
    if (uses_cusparse(product) && product->matrix->entries > 0)
        return cusparse_prepare(product, x, y, scope);
    return 0;
}

void product_multiply(const struct product *product, const void *x, void *y)
{
    const struct csr *matrix = product->matrix;
    if (matrix->rows == 0)
        return;
    if (product->kind == PRODUCT_CPU) {
        cpu_multiply(matrix, x, y);
    } else if (matrix->entries == 0) { /* cuSPARSE may leave y as it is */
        if (!product->subtracts)
            space_set(SPACE_GPU, y, 0, (size_t)matrix->rows * dtype_size(matrix->dtype));
    } else if (product->kind == PRODUCT_TUNED) {
        tuned_multiply(product, x, y);
    } else {
        (uses_cusparse(product) ? cusparse_multiply : csr_multiply)(product, x, y);
    }
}
