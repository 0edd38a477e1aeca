/* The regular files of a tar archive with V7, ustar, GNU or pax headers. */
#pragma once

#include <zlib.h>

#include "kernels/core/error.h"

enum { TAR_NAME_SIZE = 4096 };

struct tar_member {
    char name[TAR_NAME_SIZE];
    int64_t offset, bytes; /* of its data in the inflated archive */
};

/* Leaves the file at its start. */
bool tar_is_archive(gzFile file);

/* Moves `member`, which starts zeroed, and the file to the next regular file. False after an error,
 * and at the archive's end, where it has zlib verify the checksum. */
bool tar_next(gzFile file, struct tar_member *member, struct error *error);

/* Describes why a read came short. Returns -1. */
int tar_refuse_short_read(gzFile file, struct error *error);
