#include "kernels/matrices/files/parser.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#define RARE __attribute__((cold, noinline))

RARE static const char *refuse_index(const char *word, const char *what, int64_t size,
                                     struct error *error)
{
    int64_t index;
    if (text_ends_line(word))
        error_set(error, "the %s index is missing", what);
    else if (!text_read_count(word + (*word == '-'), &index))
        error_set(error, "the %s index '%s' is not a whole number", what, text_show(word).text);
    else if (index == 0 || *word == '-')
        error_set(error, "the %s index is %s, but indices start at 1", what, text_show(word).text);
    else
        error_set(error, "the %s index %s is past the matrix's %" PRId64 " %ss", what,
                  text_show(word).text, size, what);
    return NULL;
}

RARE static const char *refuse_value(const char *word, struct error *error)
{
    const char *unsigned_word = word + (*word == '-' || *word == '+');
    double value;
    const char *end = decimal_read(word, &value);
    if (text_ends_line(word))
        error_set(error, "the value is missing");
    else if (strncasecmp(unsigned_word, "inf", 3) == 0 || strncasecmp(unsigned_word, "nan", 3) == 0)
        error_skip(error, "the value '%s' is not finite", text_show(word).text);
    else if (!end || !text_ends_word(*end))
        error_set(error, "the value '%s' is not a number%s", text_show(word).text,
                  end && *end == ',' ? "; write a decimal point, and no commas" : "");
    else if (isinf(value))
        error_skip(error, "the value '%s' is not finite in double precision", text_show(word).text);
    else
        error_set(error, "the value '%s' is not whole, but the banner says 'integer'",
                  text_show(word).text);
    return NULL;
}

RARE static const char *refuse_rest(const struct market_header *header, const char *word,
                                    struct error *error)
{
    error_set(error, "unexpected '%s': %s", text_show(word).text,
              header->array                    ? "a line of an array holds one real value"
              : header->field == FIELD_PATTERN ? "a line of a pattern holds a row and a column"
                                               : "a line holds a row, a column and one real value");
    return NULL;
}

/* These return where the next word starts, or NULL. */

static inline const char *parse_index(const char *word, const char *what, int64_t size,
                                      int32_t *index, struct error *error)
{
    int64_t from_one;
    const char *next = text_read_count(word, &from_one);
    if (!next || from_one < 1 || from_one > size)
        return refuse_index(word, what, size, error);
    *index = (int32_t)(from_one - 1);
    return next;
}

static inline const char *parse_value(const char *word, enum market_field field, double *value,
                                      struct error *error)
{
    const char *end = decimal_read(word, value), *next = end ? text_after_word(end) : NULL;
    if (!next || isinf(*value) || (field == FIELD_INTEGER && *value != trunc(*value)))
        return refuse_value(word, error);
    return next;
}

static inline const char *parse_entry(const struct market_header *header, const char *at,
                                      struct market_line *entry, struct error *error)
{
    *entry = (struct market_line){.value = 1};
    if (!header->array) {
        at = parse_index(at, "row", header->shape.rows, &entry->row, error);
        if (at)
            at = parse_index(at, "column", header->shape.columns, &entry->column, error);
    }
    if (at && header->field != FIELD_PATTERN)
        at = parse_value(at, header->field, &entry->value, error);
    if (!at)
        return NULL;
    if (!text_ends_line(at))
        return refuse_rest(header, at, error);
    if (header->symmetry == SYMMETRY_SKEW && !header->array && entry->row == entry->column &&
        entry->value != 0) {
        error_set(error, "a skew-symmetric matrix has only zeros on its diagonal");
        return NULL;
    }
    return at;
}

void market_parse_block(const struct market_header *header, const struct text_block *block,
                        struct market_line *lines, struct parsed_block *parsed)
{
    const char *at = block->begin;
    int64_t line = 0, entries = 0;
    parsed->error.kind = ERROR_NONE;
    for (; line < block->lines; line++) {
        at = text_skip_blanks(at);
        if (text_ends_line(at))
            lines[line] = (struct market_line){.row = NO_ENTRY};
        else if ((at = parse_entry(header, at, &lines[line], &parsed->error)))
            entries++;
        else
            break;
        at = *at == '\n' ? at + 1 : text_next_line(at);
    }
    parsed->lines = line;
    parsed->entries = entries;
}
