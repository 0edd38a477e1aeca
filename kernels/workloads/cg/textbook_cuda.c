/* textbook: a cuBLAS call for each vector operation. The host waits for each dot product. */
#include <cublas_v2.h>
#include <dlfcn.h>

#include "kernels/lib/process_gpu.h"
#include "kernels/workloads/cg/cg.h"

/* cuBLAS is loaded when a case needs it: linked, it would add half a second to every start. */

#define TEXT(number) #number
#define LIBRARY_NAME(major) "libcublas.so." TEXT(major)

/* clang-format off */
#define EACH_FUNCTION(X)                                                                           \
    X(cublasCreate_v2) X(cublasSetStream_v2) X(cublasGetStatusString) X(cublasScalEx)              \
    X(cublasAxpyEx) X(cublasDotEx) X(cublasSdgmm) X(cublasDdgmm)
/* clang-format on */

#define AS_MEMBER(name) __typeof__(name) *(name);
static struct {
    cublasHandle_t handle;
    EACH_FUNCTION(AS_MEMBER)
} blas;

static void note(cublasStatus_t status, const char *call)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        gpu_fail(gpu_current(), call, blas.cublasGetStatusString(status));
}
#define BLAS_TRY(name, ...) note(blas.name(__VA_ARGS__), #name)

int blas_open(struct error *error)
{
    if (blas.handle)
        return 0;
    void *library = dlopen(LIBRARY_NAME(CUBLAS_VER_MAJOR), RTLD_NOW);
#define LOAD(name) &&(blas.name = dlsym(library, #name))
    if (!(library EACH_FUNCTION(LOAD)))
        return error_skip(error, "cuBLAS does not load (%s); add its folder to LD_LIBRARY_PATH",
                          dlerror());
    BLAS_TRY(cublasCreate_v2, &blas.handle);
    if (blas.handle)
        BLAS_TRY(cublasSetStream_v2, blas.handle, gpu_current()->streams[STREAM_COMPUTE]);
    return gpu_check(error);
}

/* Vectors of one type and length. */
struct blas_shape {
    enum dtype dtype;
    int count;
};

static cudaDataType type_of(struct blas_shape shape)
{
    return shape.dtype == DTYPE_F32 ? CUDA_R_32F : CUDA_R_64F;
}

static union number scalar_of(struct blas_shape shape, double value)
{
    union number scalar = {0};
    dtype_store(shape.dtype, &scalar, 0, value);
    return scalar;
}

static void blas_scale(struct blas_shape shape, double alpha, void *x)
{
    const cudaDataType type = type_of(shape);
    const union number scalar = scalar_of(shape, alpha);
    BLAS_TRY(cublasScalEx, blas.handle, shape.count, &scalar, type, x, type, 1, type);
}

static void blas_axpy(struct blas_shape shape, double alpha, const void *x, void *y)
{
    const cudaDataType type = type_of(shape);
    const union number scalar = scalar_of(shape, alpha);
    BLAS_TRY(cublasAxpyEx, blas.handle, shape.count, &scalar, type, x, type, 1, y, type, 1, type);
}

static void blas_diagonal(struct blas_shape shape, const void *diagonal, const void *x, void *y)
{
    const int rows = shape.count, stride = (int)max_i64(1, rows);
    if (shape.dtype == DTYPE_F32)
        BLAS_TRY(cublasSdgmm, blas.handle, CUBLAS_SIDE_LEFT, rows, 1, x, stride, diagonal, 1, y,
                 stride);
    else
        BLAS_TRY(cublasDdgmm, blas.handle, CUBLAS_SIDE_LEFT, rows, 1, x, stride, diagonal, 1, y,
                 stride);
}

static double blas_dot(struct blas_shape shape, const void *x, const void *y)
{
    const cudaDataType type = type_of(shape);
    union number dot = {0};
    BLAS_TRY(cublasDotEx, blas.handle, shape.count, x, type, 1, y, type, 1, &dot, type, type);
    return dtype_load(shape.dtype, &dot, 0);
}

static void start(struct blas_shape shape, const struct cg_vectors *vectors)
{
    const size_t bytes = (size_t)shape.count * dtype_size(shape.dtype);
    memory_copy(gpu_current(), vectors->r, vectors->b, bytes);
    blas_axpy(shape, -1, vectors->s, vectors->r);
    void *const cleared[] = {vectors->p, vectors->s, vectors->z};
    for (size_t i = 0; i < COUNT_OF(cleared); i++)
        if (cleared[i])
            memory_set(gpu_current(), cleared[i], 0, bytes);
}

/* y = x + beta y, which BLAS lacks. */
static void add_to_multiple(struct blas_shape shape, const void *x, double beta, void *y)
{
    blas_scale(shape, beta, y);
    blas_axpy(shape, 1, x, y);
}

void cg_pass_textbook(const struct cg_task *task, enum cg_pass pass)
{
    const struct cg_vectors *vectors = &task->vectors;
    const struct blas_shape shape = {task->dtype, (int)vectors->count};
    const double alpha = task->scalars.alpha, beta = task->scalars.beta;
    const void *inverse_diagonal = vectors->inverse_diagonal;
    if (pass & CG_FIRST_RESIDUAL)
        start(shape, vectors);
    if (pass & CG_DIRECTION && !cg_keeps_direction(&task->scalars))
        add_to_multiple(shape, vectors->u, beta, vectors->p);
    if (pass & CG_RECUR_S)
        add_to_multiple(shape, vectors->w, beta, vectors->s);
    if (pass & CG_STEP) {
        blas_axpy(shape, alpha, vectors->p, vectors->x);
        blas_axpy(shape, -alpha, vectors->s, vectors->r);
    }
    if (pass & CG_RECUR_W) {
        add_to_multiple(shape, vectors->n, beta, vectors->z);
        blas_axpy(shape, -alpha, vectors->z, vectors->w);
    }
    if (pass & CG_PRECONDITION_R && inverse_diagonal)
        blas_diagonal(shape, inverse_diagonal, vectors->r, vectors->u);
    if (pass & CG_PRECONDITION_W && inverse_diagonal)
        blas_diagonal(shape, inverse_diagonal, vectors->w, vectors->m);

    if (cg_makes_dot(pass, inverse_diagonal, DOT_GAMMA))
        task->sums[DOT_GAMMA] = blas_dot(shape, vectors->r, vectors->u);
    if (pass & CG_DOT_R)
        task->sums[DOT_RR] = cg_rr_to_add(&task->scalars, blas_dot(shape, vectors->r, vectors->r));
    if (pass & CG_DOT_B)
        task->sums[DOT_DELTA] = blas_dot(shape, vectors->b, vectors->b);
    if (pass & CG_DOT_P)
        task->sums[DOT_DELTA] = blas_dot(shape, vectors->p, vectors->s);
    if (pass & CG_DOT_U)
        task->sums[DOT_DELTA] = blas_dot(shape, vectors->u, vectors->w);
}
