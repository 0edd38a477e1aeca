#include "kernels/matrices/files/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "kernels/core/unicode.h"
#include "kernels/matrices/files/contents.h"

struct text *text_open(struct scope *scope, const char *path, enum archive_part part)
{
    struct contents *contents = contents_open(scope, path, part);
    struct text *text = contents ? scope_new(scope, sizeof *text) : NULL;
    if (text)
        text->contents = contents;
    return text;
}

int text_locate_error(const struct text *text, int64_t line, struct error *error)
{
    return error_prefix(error, "%s:%" PRId64 ": ", contents_name(text->contents), line);
}

static int64_t count_lines(const char *bytes, size_t length)
{
    enum { RUN_BYTES = 240 }; /* short enough to count in bytes, which vectorises best */
    int64_t lines = 0;
    size_t at = 0;
    for (; at + RUN_BYTES <= length; at += RUN_BYTES) {
        uint8_t some = 0;
        for (size_t i = 0; i < RUN_BYTES; i++)
            some += bytes[at + i] == '\n';
        lines += some;
    }
    for (; at < length; at++)
        lines += bytes[at] == '\n';
    return lines;
}

/* Whether words follow a CR before the first LF. */
static bool first_line_ends_with_cr(const char *bytes, size_t length)
{
    bool after_cr = false;
    for (size_t at = 0; at < length && bytes[at] != '\n'; at++) {
        if (after_cr && !text_is_blank(bytes[at]))
            return true;
        after_cr |= bytes[at] == '\r';
    }
    return false;
}

static void replace_cr(char *bytes, size_t length)
{
    for (size_t at = 0; at < length; at++)
        bytes[at] = bytes[at] == '\r' ? '\n' : bytes[at];
}

/* For the last block, whose last line has only now been given its end. */
static struct open_end find_open_end(const struct text_block *block)
{
    const char *line = block->end - 1, *word = line;
    while (word > block->begin && !text_ends_word(word[-1]))
        word--;
    while (line > block->begin && line[-1] != '\n')
        line--;
    if (*word == '\n' || memchr(line, '%', (size_t)(block->end - line)))
        return (struct open_end){0};
    return (struct open_end){block->first_line + block->lines - 1, text_show(word)};
}

int text_read(struct text *text, struct text_block *block, struct error *error)
{
    char *bytes = block->bytes;
    block->begin = block->end = bytes;
    block->first_line = text->lines + 1;
    block->lines = 0;

    size_t length = text->carried;
    memcpy(bytes, text->carry, length);
    length += contents_read(text->contents, bytes + length, TEXT_BLOCK_BYTES - length, error);
    if (text->lines == 0) {
        if (foreign_refuse(bytes, length, error))
            return text_locate_error(text, 1, error);
        text->ends_lines_with_cr = first_line_ends_with_cr(bytes, length);
    }
    if (text->ends_lines_with_cr)
        replace_cr(bytes, length);
    if (error_status(error))
        return text_locate_error(text, block->first_line + count_lines(bytes, length), error);
    if (length == 0)
        return 0;
    const bool lacks_last_newline = length < TEXT_BLOCK_BYTES && bytes[length - 1] != '\n';
    if (lacks_last_newline)
        bytes[length++] = '\n';
    memset(bytes + length, 0, DECIMAL_PADDING);

    const char *last = memrchr(bytes, '\n', length);
    if (!last) {
        error_set(error, "a line is longer than the limit of %d KiB", TEXT_BLOCK_BYTES / 1024);
        return text_locate_error(text, block->first_line, error);
    }
    block->end = last + 1;
    block->lines = count_lines(bytes, length);
    text->lines += block->lines;
    if (lacks_last_newline && contents_is_plain(text->contents))
        text->open_end = find_open_end(block);
    text->carried = (size_t)(bytes + length - block->end);
    memcpy(text->carry, block->end, text->carried);
    return 0;
}

const char *text_next_line(const char *at)
{
    while (*at != '\n')
        at++;
    return at + 1;
}

size_t text_word_length(const char *word)
{
    size_t length = 0;
    while (!text_ends_word(word[length]))
        length++;
    return length;
}

struct shown_word text_show(const char *word)
{
    struct shown_word shown = {""};
    size_t used = 0;
    while (!text_ends_word(*word)) {
        const struct lookalike lookalike = unicode_lookalike_at(word);
        const unsigned char byte = (unsigned char)*word;
        char *end = shown.text + used;
        const size_t room = sizeof shown.text - sizeof "..." - used;
        const size_t length =
            (size_t)(lookalike.bytes
                         ? snprintf(end, room + 1, "<%s>", lookalike.name)
                         : snprintf(end, room + 1, byte > ' ' && byte <= '~' ? "%c" : "\\x%02x",
                                    byte));
        if (length > room) {
            memcpy(end, "...", sizeof "...");
            break;
        }
        used += length;
        word += lookalike.bytes ? lookalike.bytes : 1;
    }
    return shown;
}
