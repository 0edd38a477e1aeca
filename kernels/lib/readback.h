/* Reads an array back to the host a piece at a time, so that checking needs no whole copy of it. */
#pragma once

#include "kernels/core/base.h"
#include "kernels/core/error.h"

struct readback {
    struct gpu *gpu;
    const void *array;
    int64_t count;
    size_t element_size;
    struct error *error;

    /* After readback_next: */
    struct span piece;
    const void *data; /* the piece's first element */
    void *staging;
};

/* Call it until it returns false. */
bool readback_next(struct readback *readback);

/* The whole of an array of `dtype`, as doubles. */
void readback_doubles(struct readback readback, enum dtype dtype, double *values);
