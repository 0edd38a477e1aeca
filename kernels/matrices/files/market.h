/*
 * The Matrix Market reader. contents.c unpacks a file, text.c cuts it into blocks of lines,
 * header.c reads the banner and the sizes, body.c parses blocks in parallel, and assemble.c sorts
 * the entries into rows.
 */
#pragma once

#include "kernels/matrices/files/stored_rows.h"

/* Mirrors a symmetric matrix and sums repeated entries, in the file's order. The arrays belong to
 * `scope`, whose error gets the file, line and cause of the first error. That is ERROR_SKIPPED for
 * a file that is sound but not supported. */
int market_read(struct stored_rows *matrix, struct scope *scope, const char *path, bool transpose);

/* The same, but of an archive it reads the right-hand side. */
int market_read_vector(struct stored_rows *vector, struct scope *scope, const char *path);

/* Reads a part for each row: one number a line, as gpmetis writes. `owners` may be NULL. */
int partition_file_read(const char *path, int64_t rows, int parts, int32_t *owners,
                        struct error *error);

/* What is known of the files that have been read. A file that changes is read again. */

struct file_facts {
    struct matrix_shape shape;   /* not transposed */
    int64_t first_zero_diagonal; /* its row from 0, or -1 */
    struct open_end open_end;
};

/* It starts as zeros, and lasts as long as the process. */
struct file_cache {
    struct known_file *files;
    struct known_partition *partitions;
    struct parsed_file *parsed; /* the last matrix */
};

enum file_use {
    FILE_AS_VECTOR,
    FILE_AS_STORED, /* these two keep the rows that they parse, for file_cache_rows */
    FILE_TRANSPOSED,
};

/* Parses the file, unless it has done so before. */
const struct file_facts *file_cache_facts(struct file_cache *cache, const char *path,
                                          enum file_use use, struct error *error);

/* NULL unless it has parsed the file, as a matrix or a vector. */
const struct file_facts *file_cache_known(struct file_cache *cache, const char *path);

/* Parses the file, unless it was the last one kept. The rows live as long as `scope`. */
const struct stored_rows *file_cache_rows(struct file_cache *cache, struct scope *scope,
                                          const char *path, bool transpose);
