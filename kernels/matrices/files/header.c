#include "kernels/matrices/files/parser.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "kernels/core/unicode.h"

#define EXAMPLE "%%MatrixMarket matrix coordinate real general"

struct choice {
    const char *word; /* NULL ends a table */
    int value;
};

static const struct choice OBJECTS[] = {{"matrix"}, {NULL}};
static const struct choice FORMATS[] = {{"coordinate", false}, {"array", true}, {NULL}};
static const struct choice FIELDS[] = {
    {"real", FIELD_REAL},
    {"double", FIELD_REAL},
    {"integer", FIELD_INTEGER},
    {"unsigned-integer", FIELD_INTEGER},
    {"pattern", FIELD_PATTERN},
    {"complex", FIELD_COMPLEX},
    {NULL},
};
static const struct choice SYMMETRIES[] = {
    {"general", SYMMETRY_GENERAL},
    {"symmetric", SYMMETRY_SYMMETRIC},
    {"hermitian", SYMMETRY_SYMMETRIC},
    {"skew-symmetric", SYMMETRY_SKEW},
    {NULL},
};

/* Moves past the next word if it is this one, in any letter case. */
static bool take_word(const char **at, const char *word)
{
    const size_t length = strlen(word);
    if (text_word_length(*at) != length || strncasecmp(*at, word, length) != 0)
        return false;
    *at = text_skip_blanks(*at + length);
    return true;
}

static int take_choice(const char **at, const struct choice *choices, const char *expected,
                       struct error *error)
{
    for (const struct choice *choice = choices; choice->word; choice++)
        if (take_word(at, choice->word))
            return choice->value;
    if (text_ends_line(*at))
        error_set(error, "the banner ends where %s should follow", expected);
    else
        error_set(error, "the banner has '%s' in place of %s", text_show(*at).text, expected);
    return 0;
}

static int parse_banner(struct market_header *header, const char *at, struct error *error)
{
    if (take_word(&at, "vector"))
        return error_skip(
            error, "the object 'vector' is not supported; write it as a 'matrix' with one column");
    take_choice(&at, OBJECTS, "'matrix'", error);
    header->array = take_choice(&at, FORMATS, "'coordinate' or 'array'", error);
    header->field = take_choice(&at, FIELDS, "'real', 'integer' or 'pattern'", error);
    if (header->field == FIELD_COMPLEX)
        return error_skip(error, "complex matrices are not supported");
    header->symmetry =
        take_choice(&at, SYMMETRIES, "'general', 'symmetric' or 'skew-symmetric'", error);
    if (!text_ends_line(at))
        return error_set(error, "unexpected '%s' at the end of the banner", text_show(at).text);
    if (header->array && header->field == FIELD_PATTERN)
        return error_set(error, "an array cannot be a pattern");
    return error_status(error);
}

static int take_size(const char **at, const char *what, int64_t min, int64_t max, int64_t *size,
                     struct error *error)
{
    const char *word = *at, *next = text_read_count(word, size);
    if (text_ends_line(word))
        return error_set(error, "the size line lacks the number of %s", what);
    if (!next)
        return error_set(error, "'%s' is not a number of %s", text_show(word).text, what);
    if (*size < min)
        return error_skip(error, "the matrix has no %s", what);
    if (*size > max)
        return error_skip(error, "%s %s are more than the limit of %" PRId64, text_show(word).text,
                          what, max);
    *at = next;
    return 0;
}

static int parse_sizes(struct market_header *header, const char *at, struct error *error)
{
    struct matrix_shape *shape = &header->shape;
    if (take_size(&at, "rows", 1, MARKET_MAX_DIMENSION, &shape->rows, error) ||
        take_size(&at, "columns", 1, MARKET_MAX_DIMENSION, &shape->columns, error) ||
        (!header->array &&
         take_size(&at, "entries", 0, MARKET_MAX_ENTRIES, &shape->entries, error)))
        return -1;
    if (!text_ends_line(at))
        return error_set(error, "unexpected '%s' after the %s", text_show(at).text,
                         header->array ? "rows and columns of an array" : "three sizes");
    if (header->symmetry && shape->rows != shape->columns)
        return error_set(error, "a symmetric matrix must be square, not %" PRId64 " x %" PRId64,
                         shape->rows, shape->columns);
    if (header->array)
        shape->entries = header->symmetry ? shape->rows * (shape->rows + header->symmetry) / 2
                                          : shape->rows * shape->columns;
    if (shape->entries > MARKET_MAX_ENTRIES)
        return error_skip(error, "%" PRId64 " entries are more than the limit of %" PRId64,
                          shape->entries, MARKET_MAX_ENTRIES);
    return 0;
}

/* The first word of the next line; NULL after an error, such as that the file ends. */
static const char *take_line(struct text *text, struct text_block *block, const char *awaited,
                             struct error *error)
{
    if (block->lines == 0 && text_read(text, block, error))
        return NULL;
    if (block->lines == 0) {
        if (text->lines == 0)
            error_set(error, "the file is empty");
        else
            error_set(error, "the file ends before %s", awaited);
        text_locate_error(text, max_i64(text->lines, 1), error);
        return NULL;
    }
    const char *line = block->first_line == 1 ? unicode_skip_mark(block->begin) : block->begin;
    block->begin = text_next_line(line);
    block->first_line++;
    block->lines--;
    return text_skip_blanks(line);
}

int market_read_header(struct market_header *header, struct text *text, struct text_block *block,
                       struct error *error)
{
    const char *at;
    block->lines = 0;
    while ((at = take_line(text, block, "a banner such as '" EXAMPLE "'", error))) {
        if (take_word(&at, "%%MatrixMarket") || take_word(&at, "%MatrixMarket"))
            break;
        if (!text_ends_line(at) || strncasecmp(at, "%%Matrix", strlen("%%Matrix")) == 0) {
            error_set(error,
                      "a Matrix Market file starts with a banner such as '%s', not with '%s'",
                      EXAMPLE, text_show(at).text);
            return text_locate_error(text, block->first_line - 1, error);
        }
    }
    if (!at)
        return -1;
    if (parse_banner(header, at, error))
        return text_locate_error(text, block->first_line - 1, error);
    do {
        at = take_line(text, block, "the size line", error);
    } while (at && text_ends_line(at));
    if (!at)
        return -1;
    return parse_sizes(header, at, error) ? text_locate_error(text, block->first_line - 1, error)
                                          : 0;
}
