/* Which matrix a case asks for, and its shape. */
#pragma once

#include "kernels/core/base.h"

/* clang-format off */
#define EACH_GENERATOR(X)                                                                          \
    X(GENERATOR_LAPLACE2D, "laplace2d")                                                            \
    X(GENERATOR_LAPLACE3D, "laplace3d")                                                            \
    X(GENERATOR_LAPLACE3D27, "laplace3d27")                                                        \
    X(GENERATOR_RANDOM, "random")                                                                  \
    X(GENERATOR_POWERLAW, "powerlaw")                                                              \
    X(GENERATOR_RAGGED, "ragged")
/* clang-format on */
enum generator { EACH_GENERATOR(AS_ENUMERATOR) };
#define GENERATOR_WORDS WORDS_OF(EACH_GENERATOR)

/* clang-format off */
#define EACH_PARTITION(X)                                                                          \
    X(PARTITION_AUTO, "auto") X(PARTITION_ROWS, "rows") X(PARTITION_BLOCKS, "blocks")              \
    X(PARTITION_GRAPH, "graph") X(PARTITION_FILE, "file")
/* clang-format on */
enum partition_kind { EACH_PARTITION(AS_ENUMERATOR) };

struct matrix_spec {
    const char *path; /* a Matrix Market file, or NULL for the generator */
    enum generator generator;
    int64_t size; /* a generator's rows, before they are rounded to a grid */
    bool random_values;
    uint64_t seed;
    bool transpose;
    struct file_cache *cache; /* for a file, and for a partition by METIS */
    enum partition_kind partition;
    const char *partition_path;
};

struct matrix_shape {
    int64_t rows, columns, entries;
};

static inline struct matrix_shape matrix_shape_transposed(struct matrix_shape shape)
{
    const struct matrix_shape transposed = {shape.columns, shape.rows, shape.entries};
    return transposed;
}

/* Sorting the short and long runs of integers that rows are made of. */

/* An LSD radix sort. Keys must already ascend in their `sorted_bits` lowest bits. */
void sort_keys(uint64_t *keys, uint64_t *scratch, int64_t count, int sorted_bits);
