/* The lines after the header, as the file lists them. */
#pragma once

#include "kernels/matrices/files/entry.h"

/* An item for each line: blocks find their place before they are parsed, and errors their line. */
struct market_body {
    struct market_line *lines;
    int64_t first_line, count, capacity;
};

/* Starts with what the header left in `block`. The body belongs to `scope`. */
struct market_body *market_read_body(struct scope *scope, const struct market_header *header,
                                     struct text *text, const struct text_block *block);

/* Empties the body before its scope closes. */
void market_body_free_lines(struct market_body *body);
