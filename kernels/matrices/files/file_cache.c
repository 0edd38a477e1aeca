#include "kernels/matrices/files/market.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "kernels/core/file_status.h"

struct known_file {
    struct known_file *next;
    struct stat status;
    bool as_vector; /* an archive holds both a matrix and a vector */
    struct file_facts facts;
};

struct parsed_file {
    const struct known_file *file;
    bool transpose;
    int users;
    struct stored_rows rows;
    struct scope scope;
};

/* Fills `status` also for a file that is not known. */
static const struct known_file *look_up(struct file_cache *cache, const char *path, bool as_vector,
                                        struct stat *status, struct error *error)
{
    if (stat(path, status)) {
        error_set(error, "%s: %s", path, strerror(errno));
        return NULL;
    }
    for (const struct known_file *file = cache->files; file; file = file->next)
        if (file->as_vector == as_vector && file_is_untouched(&file->status, status))
            return file;
    return NULL;
}

static int64_t first_zero_diagonal(const struct stored_rows *matrix)
{
    for (int64_t row = 0; row < matrix->shape.rows; row++) {
        const double *value = stored_rows_find(matrix, row, row);
        if (!value || *value == 0)
            return row;
    }
    return -1;
}

static const struct known_file *add_known(struct file_cache *cache, const struct stat *status,
                                          bool as_vector, const struct parsed_file *parsed,
                                          struct error *error)
{
    struct known_file *file = malloc(sizeof *file);
    if (!file) {
        error_set(error, "out of host memory");
        return NULL;
    }
    const struct matrix_shape shape = parsed->rows.shape;
    const struct file_facts facts = {parsed->transpose ? matrix_shape_transposed(shape) : shape,
                                     first_zero_diagonal(&parsed->rows), parsed->rows.open_end};
    *file = (struct known_file){cache->files, *status, as_vector, facts};
    cache->files = file;
    return file;
}

static void release(void *object)
{
    struct parsed_file *parsed = object;
    if (parsed && --parsed->users == 0) {
        scope_close(&parsed->scope);
        free(parsed);
    }
}

/* `known` may be NULL. Returns the file's facts, or NULL on failure. */
static const struct known_file *parse(struct file_cache *cache, const char *path,
                                      const struct stat *status, const struct known_file *known,
                                      enum file_use use, struct error *error)
{
    const bool as_vector = use == FILE_AS_VECTOR;
    if (!as_vector) {
        release(cache->parsed); /* first, so that two matrices need not fit in memory */
        cache->parsed = NULL;
    }
    struct parsed_file *parsed = malloc(sizeof *parsed);
    if (!parsed) {
        error_set(error, "out of host memory");
        return NULL;
    }
    *parsed = (struct parsed_file){
        .transpose = use == FILE_TRANSPOSED, .users = 1, .scope = {.error = error}};
    if ((as_vector ? market_read_vector(&parsed->rows, &parsed->scope, path)
                   : market_read(&parsed->rows, &parsed->scope, path, parsed->transpose)) == 0)
        parsed->file = known ? known : add_known(cache, status, as_vector, parsed, error);
    const struct known_file *file = parsed->file;
    if (file && !as_vector)
        cache->parsed = parsed;
    else
        release(parsed);
    return file;
}

const struct file_facts *file_cache_facts(struct file_cache *cache, const char *path,
                                          enum file_use use, struct error *error)
{
    struct stat status;
    const struct known_file *file = look_up(cache, path, use == FILE_AS_VECTOR, &status, error);
    if (!file && !error_status(error))
        file = parse(cache, path, &status, NULL, use, error);
    return file ? &file->facts : NULL;
}

const struct file_facts *file_cache_known(struct file_cache *cache, const char *path)
{
    struct stat status;
    const struct known_file *file = look_up(cache, path, false, &status, &(struct error){0});
    if (!file)
        file = look_up(cache, path, true, &status, &(struct error){0});
    return file ? &file->facts : NULL;
}

const struct stored_rows *file_cache_rows(struct file_cache *cache, struct scope *scope,
                                          const char *path, bool transpose)
{
    struct stat status;
    const struct known_file *file = look_up(cache, path, false, &status, scope->error);
    if (error_status(scope->error))
        return NULL;
    if (!(cache->parsed && cache->parsed->file == file && cache->parsed->transpose == transpose) &&
        !parse(cache, path, &status, file, transpose ? FILE_TRANSPOSED : FILE_AS_STORED,
               scope->error))
        return NULL;
    cache->parsed->users++;
    return scope_defer(scope, release, cache->parsed) ? &cache->parsed->rows : NULL;
}
