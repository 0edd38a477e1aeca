/*
 * The Matrix Market reader. contents.c unpacks a file, text.c cuts it into blocks of lines,
 * header.c reads the banner and the sizes, body.c parses blocks in parallel, and assemble.c sorts
 * the entries into rows.
 */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/matrices/files/stored_rows.h"

/* Mirrors a symmetric matrix and sums repeated entries, in the file's order. The arrays belong to
 * `scope`, whose error gets the file, line and cause of the first error. That is ERROR_SKIPPED for
 * a file that is sound but not supported. */
int market_read(struct stored_rows *matrix, struct scope *scope, const char *path, bool transpose);

/* The same, but of an archive it reads the right-hand side. */
int market_read_vector(struct stored_rows *vector, struct scope *scope, const char *path);
