/* What is known of the files that have been read. A file that changes is read again. */
#pragma once

#include "kernels/matrices/files/market.h"

struct file_facts {
    struct matrix_shape shape;   /* not transposed */
    int64_t first_zero_diagonal; /* its row from 0, or -1 */
    struct open_end open_end;
};

/* It starts as zeros, and lasts as long as the process. */
struct file_cache {
    struct known_file *files;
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
