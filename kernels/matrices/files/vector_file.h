/* Vectors in Matrix Market files: one row or one column, in array or coordinate form. */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/distributed/team.h"

struct file_cache;

/* Finds all that is wrong with the file, a length other than `length` included. Needs no MPI. */
int vector_file_check(struct file_cache *cache, const char *path, int64_t length,
                      struct error *error);

/* Such a file gives its right-hand side, and no other vector. */
bool vector_file_is_archive(const char *path);

/* The line after the banner, without its "% ". Empty for none. */
struct vector_comment {
    char text[80];
};

/* All below are collective, and ranks agree on a failure. Their parts follow in rank order. */

int vector_file_read(const char *path, const struct team *team, struct span part, double *values,
                     struct error *error);

/* Empty also if the file cannot be read. */
struct vector_comment vector_file_comment(const char *path, const struct team *team);

/* A draft takes the place of a file in one step, or is discarded when `scope` closes. Until then,
 * other jobs that want to write this file wait. */
struct vector_draft *vector_draft_open(const char *path, const struct team *team,
                                       struct scope *scope);
int vector_draft_publish(struct vector_draft *draft, const struct team *team, struct span part,
                         const double *values, struct vector_comment comment, struct error *error);
