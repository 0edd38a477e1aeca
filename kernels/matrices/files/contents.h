/* The bytes that a file stands for: inflated, taken out of a tar archive, and in UTF-8. */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/matrices/files/archive.h"

struct contents;

/* `part` counts only for an archive. The contents belong to `scope`. */
struct contents *contents_open(struct scope *scope, const char *path, enum archive_part part);

/* PATH, or PATH(MEMBER). */
const char *contents_name(const struct contents *contents);

/* Of the file itself, which may be compressed. */
int64_t contents_file_bytes(const struct contents *contents);

/* Neither compressed nor in an archive, so no checksum or length shows a cut. */
bool contents_is_plain(const struct contents *contents);

/* Returns fewer bytes than `wanted` only at the end or with an error. */
size_t contents_read(struct contents *contents, char *bytes, size_t wanted, struct error *error);
