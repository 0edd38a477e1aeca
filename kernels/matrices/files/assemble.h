/* Sorts a file's entries into rows. */
#pragma once

#include "kernels/matrices/files/body.h"
#include "kernels/matrices/files/stored_rows.h"

struct assembly {
    struct matrix_shape shape; /* as the file has it */
    enum market_symmetry symmetry;
    bool transpose;
    bool empties_body; /* once it is copied, so that sorting takes its memory and no more */
};

/* The arrays belong to `scope`. Sets `overflow` if repeated entries sum to an infinite value. */
int market_assemble(struct stored_rows *matrix, struct scope *scope, struct market_body *body,
                    const struct assembly *assembly, bool *overflow);
