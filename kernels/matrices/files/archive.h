/*
 * Which member of a tar archive is meant. The SuiteSparse Matrix Collection's sswrite.m puts the
 * matrix in NAME/NAME.mtx, a right-hand side in NAME/NAME_b.mtx, and more in NAME/NAME_*.
 */
#pragma once

#include "kernels/matrices/files/tar.h"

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
