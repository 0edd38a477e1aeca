/* zlib's state after a read, as an error. */
#pragma once

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "kernels/core/error.h"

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
