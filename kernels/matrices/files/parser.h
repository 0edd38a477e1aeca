/* The steps of the Matrix Market reader. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "kernels/matrices/files/stored_rows.h"

/* Asks for huge pages under an allocation, which may be NULL, and returns it. Faulting in small
 * pages would take a third of the time of reading a large file. */
static inline void *pages_prefer_huge(void *memory, size_t bytes)
{
    const size_t worthwhile = 4 << 20, lead = (uintptr_t)memory % (size_t)getpagesize();
    if (memory && bytes >= worthwhile)
        madvise((char *)memory - lead, bytes + lead, MADV_HUGEPAGE);
    return memory;
}

/* The banner and the size line. */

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

/* The grammar of the lines that hold entries. */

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

/* The lines after the header, as the file lists them. */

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

struct assembly {
    struct matrix_shape shape; /* as the file has it */
    enum market_symmetry symmetry;
    bool transpose;
    bool empties_body; /* once it is copied, so that sorting takes its memory and no more */
};

/* The arrays belong to `scope`. Sets `overflow` if repeated entries sum to an infinite value. */
int market_assemble(struct stored_rows *matrix, struct scope *scope, struct market_body *body,
                    const struct assembly *assembly, bool *overflow);
