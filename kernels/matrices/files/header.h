/* The banner and the size line. */
#pragma once

#include "kernels/matrices/files/text.h"
#include "kernels/matrices/spec.h"

#define MARKET_MAX_DIMENSION INT64_C(1000000000)
#define MARKET_MAX_ENTRIES INT64_C(10000000000)

enum market_field { FIELD_REAL, FIELD_INTEGER, FIELD_PATTERN, FIELD_COMPLEX };

/* Each is the factor from an entry to its mirror image. */
enum market_symmetry { SYMMETRY_SKEW = -1, SYMMETRY_GENERAL = 0, SYMMETRY_SYMMETRIC = 1 };

struct market_header {
    bool array;
    enum market_field field;
    enum market_symmetry symmetry;
    struct matrix_shape shape; /* with the entries that the file lists */
};

/* Leaves in `block` the lines that follow the size line, which may be none. */
int market_read_header(struct market_header *header, struct text *text, struct text_block *block,
                       struct error *error);
