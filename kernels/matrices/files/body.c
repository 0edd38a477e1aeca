/* Works in rounds: one thread reads or inflates the next blocks while the others parse the last. */
#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <strings.h>

#include "kernels/matrices/files/parser.h"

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

enum {
    BLOCKS_PER_THREAD = 8, /* in a round */
    MIN_ENTRY_BYTES = 4,   /* bytes of "1 1\n" */
    /* Lines without an entry cost memory too. Their limit: */
    SPARE_LINES = 10000000,
    SPARE_LINES_PER_ENTRY = 3,
};

struct round {
    struct text_block *blocks;
    int count;
    struct error error; /* of reading the block after these */
};

struct reader {
    const struct market_header *header;
    struct text *text;
    struct market_body *body;
    struct parsed_block *parsed; /* for each block of a round */
    int round_size;
    int64_t entries;
    struct error *error;
};

void market_body_free_lines(struct market_body *body)
{
    free(body->lines);
    *body = (struct market_body){.first_line = body->first_line};
}

static void free_lines(void *body)
{
    market_body_free_lines(body);
}

static int reserve(struct reader *reader, int64_t lines)
{
    struct market_body *body = reader->body;
    if (lines <= body->capacity)
        return 0;
    /* The header is trusted only as far as the file is long enough. */
    const int64_t likely = min_i64(reader->header->shape.entries,
                                   contents_file_bytes(reader->text->contents) / MIN_ENTRY_BYTES);
    const int64_t capacity = max_i64(max_i64(lines, likely), body->capacity * 5 / 4);
    const size_t bytes = (size_t)capacity * sizeof *body->lines;
    struct market_line *larger = pages_prefer_huge(realloc(body->lines, bytes), bytes);
    if (!larger)
        return error_set(reader->error, "%s: out of host memory: its entries need %.4g GB",
                         contents_name(reader->text->contents), (double)bytes / 1e9);
    body->lines = larger;
    body->capacity = capacity;
    return 0;
}

static struct market_line *lines_of(const struct reader *reader, const struct text_block *block)
{
    return reader->body->lines + (block->first_line - reader->body->first_line);
}

static void read_round(struct reader *reader, struct round *round)
{
    for (round->count = 0; round->count < reader->round_size; round->count++) {
        struct text_block *block = &round->blocks[round->count];
        if (text_read(reader->text, block, &round->error) || block->lines == 0)
            break;
    }
}

/* Blocks come here in order, so that the first error of the file is the one reported. */
static int accept_block(struct reader *reader, const struct text_block *block,
                        const struct parsed_block *parsed)
{
    const int64_t announced = reader->header->shape.entries;
    if (reader->entries + parsed->entries > announced) {
        int64_t line = 0;
        for (; reader->entries <= announced; line++)
            reader->entries += lines_of(reader, block)[line].row != NO_ENTRY;
        error_set(reader->error, "more entries than the %" PRId64 " that the header announces",
                  announced);
        return text_locate_error(reader->text, block->first_line + line - 1, reader->error);
    }
    reader->entries += parsed->entries;
    reader->body->count += parsed->lines;
    if (error_status(&parsed->error)) {
        error_raise(reader->error, parsed->error.kind, "%s", parsed->error.text);
        return text_locate_error(reader->text, block->first_line + parsed->lines, reader->error);
    }
    if (reader->body->count > SPARE_LINES + (SPARE_LINES_PER_ENTRY + 1) * reader->entries) {
        error_set(reader->error,
                  "more comments and blank lines than the limit of %d and %d for "
                  "each entry",
                  SPARE_LINES, SPARE_LINES_PER_ENTRY);
        return text_locate_error(reader->text, block->first_line + parsed->lines - 1,
                                 reader->error);
    }
    return 0;
}

/* Meanwhile reads the round `ahead`, unless that is NULL. */
static int parse_blocks(struct reader *reader, const struct text_block *blocks, int count,
                        struct round *ahead)
{
    if (reserve(reader, max_i64(reader->text->lines + 1 - reader->body->first_line, 1)))
        return -1;
#pragma omp parallel if (count > 1)
    {
#pragma omp single nowait
        if (ahead)
            read_round(reader, ahead);
#pragma omp for schedule(dynamic) nowait
        for (int i = 0; i < count; i++)
            market_parse_block(reader->header, &blocks[i], lines_of(reader, &blocks[i]),
                               &reader->parsed[i]);
    }
    for (int i = 0; i < count; i++)
        if (accept_block(reader, &blocks[i], &reader->parsed[i]))
            return -1;
    return 0;
}

static int parse_all(struct reader *reader, const struct text_block *first, struct round *rounds)
{
    if (parse_blocks(reader, first, 1, &rounds[0]))
        return -1;
    for (int turn = 0;; turn = !turn) {
        const struct round *round = &rounds[turn];
        const bool more = round->count == reader->round_size;
        if (parse_blocks(reader, round->blocks, round->count, more ? &rounds[!turn] : NULL))
            return -1;
        if (error_status(&round->error))
            return error_raise(reader->error, round->error.kind, "%s", round->error.text);
        if (!more)
            break;
    }
    if (reader->entries < reader->header->shape.entries) {
        error_set(reader->error,
                  "the file is truncated: it ends after %" PRId64 " of %" PRId64 " entries",
                  reader->entries, reader->header->shape.entries);
        return text_locate_error(reader->text, reader->text->lines, reader->error);
    }
    return 0;
}

/* An array lists column after column; of a symmetric one, only the lower triangle. */
static int place_array(struct reader *reader)
{
    const struct market_header *header = reader->header;
    struct market_body *body = reader->body;
    const bool skew = header->symmetry == SYMMETRY_SKEW;
    int32_t row = skew, column = 0;
    for (int64_t i = 0; i < body->count; i++) {
        if (body->lines[i].row == NO_ENTRY)
            continue;
        body->lines[i].row = row;
        body->lines[i].column = column;
        if (++row == header->shape.rows) {
            column++;
            row = header->symmetry ? column + skew : 0;
        }
    }
    /* Every cell of an array is an entry, the zeros on a skew diagonal too. */
    const int64_t unlisted = skew ? header->shape.rows : 0;
    if (reserve(reader, body->count + unlisted))
        return -1;
    for (int32_t i = 0; i < unlisted; i++)
        body->lines[body->count++] = (struct market_line){i, i, 0};
    return 0;
}

struct market_body *market_read_body(struct scope *scope, const struct market_header *header,
                                     struct text *text, const struct text_block *block)
{
    struct reader reader = {header, text, .error = scope->error};
    reader.round_size = BLOCKS_PER_THREAD * omp_get_max_threads();
    reader.body = scope_new(scope, sizeof *reader.body);
    reader.parsed = scope_alloc(scope, HOST, reader.round_size, sizeof *reader.parsed);
    struct round rounds[] = {
        {scope_alloc(scope, HOST, reader.round_size, sizeof *block)},
        {scope_alloc(scope, HOST, reader.round_size, sizeof *block)},
    };
    if (error_status(scope->error) || !scope_defer(scope, free_lines, reader.body))
        return NULL;
    reader.body->first_line = block->first_line;
    if (parse_all(&reader, block, rounds) || (header->array && place_array(&reader)))
        return NULL;
    return reader.body;
}
