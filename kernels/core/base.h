/* What host C and CUDA C++ both compile: data types, index ranges and small arithmetic. */
#pragma once

#include <float.h>
#include <rankbench/common.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define HOST_DEVICE static inline __host__ __device__
#else
#define HOST_DEVICE static inline
#endif

/* Before a short loop that runs once: on a GPU, fetching unrolled code would take longer. */
#ifdef __CUDA_ARCH__
#define NO_UNROLL _Pragma("unroll 1")
#else
#define NO_UNROLL
#endif

/* Around the declarations of a header that .cu files include. */
#ifdef __cplusplus
#define BEGIN_C extern "C" {
#define END_C }
#else
#define BEGIN_C
#define END_C
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { WARP = 32, DEFAULT_THREADS = 256, MAX_THREADS = 1024 };

HOST_DEVICE int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

HOST_DEVICE int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

HOST_DEVICE int64_t divide_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

/*
 * Marks what a .cu or *_cuda.c file defines. A build without CUDA leaves those files out and makes
 * the mark "weak", so that the tables which name GPU variants still link.
 */
#ifdef GPU_CODE
#define HAS_CUDA false
#else
#define HAS_CUDA true
#define GPU_CODE extern
#endif

/* A list of X(enumerator, word) gives both an enumeration and its NULL-terminated words. */
#define AS_ENUMERATOR(enumerator, word) enumerator,
#define AS_WORD(enumerator, word) [enumerator] = (word),
#define WORDS_OF(each) ((const char *const[]){each(AS_WORD) NULL})

/* clang-format off */
#define EACH_DTYPE(X)                                                                              \
    X(DTYPE_F32, "f32") X(DTYPE_F64, "f64") X(DTYPE_I32, "i32") X(DTYPE_I64, "i64")                \
    X(DTYPE_F16, "f16") X(DTYPE_BF16, "bf16")
/* clang-format on */
enum dtype { EACH_DTYPE(AS_ENUMERATOR) };

/* Room for one value of any dtype. */
union number {
    double f64;
    float f32;
    int32_t i32;
    int64_t i64;
};

/* The indices from `first` up to, and without, `first + count`. */
struct span {
    int64_t first, count;
};

/* Unlike fmax, it keeps a NaN. */
HOST_DEVICE double max_or_nan(double a, double b)
{
    return a > b || a != a ? a : b;
}
#ifdef _OPENMP
#pragma omp declare reduction(max_or_nan:double                                                    \
                              : omp_out = max_or_nan(omp_out, omp_in))                             \
    initializer(omp_priv = omp_orig)
#endif

HOST_DEVICE int64_t span_end(struct span span)
{
    return span.first + span.count;
}

HOST_DEVICE bool span_holds(struct span span, int64_t index)
{
    return index >= span.first && index < span_end(span);
}

HOST_DEVICE struct span span_overlap(struct span a, struct span b)
{
    const int64_t first = max_i64(a.first, b.first);
    const struct span both = {first, max_i64(0, min_i64(span_end(a), span_end(b)) - first)};
    return both;
}

/* One of `parts` even parts of `total`. The longer ones come first, so empty ones come last. */
HOST_DEVICE struct span span_part(int64_t total, int64_t parts, int64_t part)
{
    const int64_t each = total / parts, extra = total % parts;
    const struct span span = {part * each + min_i64(part, extra), each + (part < extra)};
    return span;
}

/* The part of span_part that holds `index`. */
static inline int64_t span_part_of(int64_t total, int64_t parts, int64_t index)
{
    const int64_t each = total / parts, extra = total % parts;
    return index < extra * (each + 1) ? index / (each + 1) : (index - extra) / each;
}

/* How many of the ascending `values` are less than `limit`: the lower bound, by binary search. */
static inline int64_t sorted_count_below(const int64_t *values, int64_t count, int64_t limit)
{
    int64_t low = 0, high = count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (values[middle] < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* element.h has the functions for these types. Below, only dtype_size takes them. */
HOST_DEVICE bool dtype_has_16_bits(enum dtype dtype)
{
    return dtype == DTYPE_F16 || dtype == DTYPE_BF16;
}

HOST_DEVICE size_t dtype_size(enum dtype dtype)
{
    return dtype == DTYPE_F64 || dtype == DTYPE_I64 ? 8 : dtype_has_16_bits(dtype) ? 2 : 4;
}

/* The public enumeration has the same order, and counts from 1. */
static inline enum rb_type type_of_dtype(enum dtype dtype)
{
    return (enum rb_type)(dtype + RB_F32);
}

static inline enum dtype dtype_of_type(enum rb_type type)
{
    return (enum dtype)(type - RB_F32);
}

HOST_DEVICE double dtype_max(enum dtype dtype)
{
    return dtype == DTYPE_F32 ? FLT_MAX : DBL_MAX;
}

/* The smallest normal number. Below it, digits are lost. */
HOST_DEVICE double dtype_min(enum dtype dtype)
{
    return dtype == DTYPE_F32 ? FLT_MIN : DBL_MIN;
}

static inline bool dtype_underflows(enum dtype dtype, double magnitude)
{
    return magnitude > 0 && magnitude < dtype_min(dtype);
}

/* The largest relative error of one rounding. */
HOST_DEVICE double dtype_roundoff(enum dtype dtype)
{
    return dtype == DTYPE_F32 ? 0x1p-24 : dtype == DTYPE_F64 ? 0x1p-53 : 0;
}

HOST_DEVICE double dtype_load(enum dtype dtype, const void *array, int64_t index)
{
    switch (dtype) {
    case DTYPE_F32:
        return ((const float *)array)[index];
    case DTYPE_F64:
        return ((const double *)array)[index];
    case DTYPE_I32:
        return ((const int32_t *)array)[index];
    default:
        return (double)((const int64_t *)array)[index];
    }
}

HOST_DEVICE void dtype_store(enum dtype dtype, void *array, int64_t index, double value)
{
    switch (dtype) {
    case DTYPE_F32:
        ((float *)array)[index] = (float)value;
        break;
    case DTYPE_F64:
        ((double *)array)[index] = value;
        break;
    case DTYPE_I32:
        ((int32_t *)array)[index] = (int32_t)value;
        break;
    default:
        ((int64_t *)array)[index] = (int64_t)value;
    }
}

/* `value` as an array of a floating-point `dtype` would hold it. */
HOST_DEVICE double dtype_round(enum dtype dtype, double value)
{
    return dtype == DTYPE_F32 ? (float)value : value;
}
