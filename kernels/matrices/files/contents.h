/* The bytes that a file stands for: inflated, taken out of a tar archive, and in UTF-8. */
#pragma once

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "kernels/core/error.h"
#include "kernels/core/scope.h"

/* zlib's state after a read, as an error. */
static inline int gzip_status(gzFile file, struct error *error)
{
    int code = Z_OK;
    gzerror(file, &code);
    switch (code) {
    case Z_OK:
        return 0;
    case Z_BUF_ERROR:
        return error_set(error, "the gzip stream is truncated");
    case Z_DATA_ERROR:
        return error_set(error, "the gzip stream is damaged, here or later");
    default:
        return error_set(error, "%s", strerror(errno));
    }
}

/* Formats that users mistake for Matrix Market, and how to convert each. */

#define RUTHERFORD_BOEING_ADVICE                                                                   \
    "Rutherford-Boeing or Harwell-Boeing format; download its Matrix Market form, or convert it: " \
    "scipy.io.mmwrite('A.mtx', scipy.io.hb_read(FILE)) takes a real unsymmetric matrix, and "      \
    "SuiteSparse's RBread and mwrite take the others"

/* Raises ERROR_SKIPPED if a file that starts with these bytes has such a format. */
int foreign_refuse(const char *bytes, size_t length, struct error *error);

/* The regular files of a tar archive with V7, ustar, GNU or pax headers. */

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

/*
 * Which member of a tar archive is meant. The SuiteSparse Matrix Collection's sswrite.m puts the
 * matrix in NAME/NAME.mtx, a right-hand side in NAME/NAME_b.mtx, and more in NAME/NAME_*.
 */

enum archive_part { ARCHIVE_MATRIX, ARCHIVE_RHS };

/* Moves the file to the member that has SuiteSparse's name for the part, or else to the only one
 * that can be the part. */
int archive_find(gzFile file, enum archive_part part, struct tar_member *member,
                 struct error *error);

/* Reads the archive after `member`: it must be whole, and must not hold the part again. */
int archive_check_rest(gzFile file, enum archive_part part, const struct tar_member *member,
                       struct error *error);

/* The end of a member's name, without control characters. */
struct shown_name {
    char text[160];
};
struct shown_name archive_show(const struct tar_member *member);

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
