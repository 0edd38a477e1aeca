/* The grammar of the lines that hold entries. */
#pragma once

#include "kernels/matrices/files/header.h"

enum { NO_ENTRY = -1 }; /* the row of a comment or blank line */

struct market_line {
    int32_t row, column; /* from 0 */
    double value;
};

struct parsed_block {
    int64_t lines, entries; /* before the first error */
    struct error error;
};

/* Fills an item of `lines` for each line of the block. An array's entries get no place yet. */
void market_parse_block(const struct market_header *header, const struct text_block *block,
                        struct market_line *lines, struct parsed_block *parsed);
