/* A user's partition: one part number a line. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/core/unicode.h"
#include "kernels/matrices/files/market.h"

/* NumPy's savetxt writes whole numbers as 1.000e+00. */
static int read_part(const char *word, int parts, int32_t *part, struct error *error)
{
    char *end = NULL;
    const double number =
        decimal_is_digit(*word) || *word == '-' || *word == '+' ? strtod(word, &end) : NAN;
    if (!end || !text_ends_word(*end) || number != floor(number))
        return error_set(error, "'%s' is no part number", text_show(word).text);
    if (!text_ends_line(text_skip_blanks(end)))
        return error_set(error, "a line must hold one part number, and no more");
    if (number < 0 || number >= parts)
        return error_set(error, "part %s does not exist: %d rank%s the parts 0 to %d",
                         text_show(word).text, parts, parts == 1 ? " has" : "s have", parts - 1);
    *part = (int32_t)number;
    return 0;
}

int partition_file_read(const char *path, int64_t rows, int parts, int32_t *owners,
                        struct error *error)
{
    struct scope scope = {.error = error};
    struct text *text = text_open(&scope, path, ARCHIVE_MATRIX);
    struct text_block *block = scope_alloc(&scope, HOST, 1, sizeof *block);
    int64_t row = 0, line = 0;
    while (text && block && text_read(text, block, error) == 0 && block->lines > 0) {
        line = block->first_line - 1;
        const char *begin = line == 0 ? unicode_skip_mark(block->begin) : block->begin;
        for (const char *at = begin; at < block->end && !error_status(error);
             at = text_next_line(at)) {
            const char *word = text_skip_blanks(at);
            int32_t part = 0;
            line++;
            if (text_ends_line(word) || *word == '#')
                continue;
            if (row == rows)
                error_set(error, "the matrix has only %" PRId64 " rows, and the file goes on",
                          rows);
            if (error_status(error) || read_part(word, parts, &part, error))
                text_locate_error(text, line, error);
            else if (owners)
                owners[row] = part;
            row++;
        }
        if (error_status(error))
            break;
    }
    if (text && !error_status(error) && row < rows) {
        error_set(error,
                  "the file ends after %" PRId64 " parts, and the matrix has %" PRId64 " rows", row,
                  rows);
        text_locate_error(text, max_i64(line, 1), error);
    }
    scope_close(&scope);
    return error_status(error);
}
