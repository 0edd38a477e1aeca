/* A file's contents as blocks of whole lines, and the words on a line. */
#pragma once

#include "kernels/matrices/files/contents.h"
#include "kernels/matrices/files/decimal.h"

enum { TEXT_BLOCK_BYTES = 256 * 1024 }; /* also the longest line, with its end */

struct text_block {
    const char *begin, *end; /* every line ends in '\n' */
    int64_t first_line, lines;
    char bytes[TEXT_BLOCK_BYTES + DECIMAL_PADDING];
};

/* A word as a message can show it. */
struct shown_word {
    char text[80];
};

/* A number at the very end of a plain file. Nothing tells whether a cut has taken digits from it.
 */
struct open_end {
    int64_t line; /* 0 if the file does not end so */
    struct shown_word number;
};

struct text {
    struct contents *contents;
    bool ends_lines_with_cr;
    int64_t lines; /* handed out so far */
    struct open_end open_end;
    size_t carried;
    char carry[TEXT_BLOCK_BYTES]; /* the start of a line that the last block cut */
};

struct text *text_open(struct scope *scope, const char *path, enum archive_part part);

/* The next block, which has no lines at the end of the file or after an error. */
int text_read(struct text *text, struct text_block *block, struct error *error);

/* Puts the file and line before the cause. Returns -1. */
int text_locate_error(const struct text *text, int64_t line, struct error *error);

static inline bool text_is_blank(char character)
{
    return character <= ' ' && (character == ' ' || character == '\t' || character == '\r');
}

static inline bool text_ends_word(char character)
{
    return text_is_blank(character) || character == '\n';
}

static inline const char *text_skip_blanks(const char *at)
{
    while (text_is_blank(*at))
        at++;
    return at;
}

/* After text_skip_blanks: whether at most a comment is left of the line. */
static inline bool text_ends_line(const char *at)
{
    return *at == '\n' || *at == '%';
}

const char *text_next_line(const char *at);

size_t text_word_length(const char *word);

/* Where the next word starts; NULL unless a word ends at `end`. */
static inline const char *text_after_word(const char *end)
{
    if (__builtin_expect(*end == ' ' && end[1] > ' ', true))
        return end + 1;
    if (*end == '\n')
        return end;
    return text_is_blank(*end) ? text_skip_blanks(end + 1) : NULL;
}

/* Reads a word that is a whole number and returns the next, or NULL. A huge one is INT64_MAX. */
static inline const char *text_read_count(const char *word, int64_t *count)
{
    const char *first = word;
    if (!decimal_is_digit(*first) && !(*first++ == '+' && decimal_is_digit(*first)))
        return NULL;
    uint64_t sum = 0;
    const char *end = decimal_append_digits(first, &sum);
    for (; __builtin_expect(end - first > 18, false); first++)
        if (*first != '0')
            sum = INT64_MAX;
    *count = (int64_t)sum;
    return text_after_word(end);
}

/* Shortened, and with odd bytes and lookalikes spelt out. */
struct shown_word text_show(const char *word);
