/* Formats that users mistake for Matrix Market, and how to convert each. */
#pragma once

#include "kernels/core/error.h"

#define RUTHERFORD_BOEING_ADVICE                                                                   \
    "Rutherford-Boeing or Harwell-Boeing format; download its Matrix Market form, or convert it: " \
    "scipy.io.mmwrite('A.mtx', scipy.io.hb_read(FILE)) takes a real unsymmetric matrix, and "      \
    "SuiteSparse's RBread and mwrite take the others"

/* Raises ERROR_SKIPPED if a file that starts with these bytes has such a format. */
int foreign_refuse(const char *bytes, size_t length, struct error *error);
