#include "kernels/core/unicode.h"

/* An MPI from conda puts the header of GNU libiconv first. These keep the calls in libc. */
#define libiconv_open iconv_open
#define libiconv iconv
#define libiconv_close iconv_close
#include <iconv.h>
#include <stdio.h>
#include <string.h>

/* Ranges of code points. The first that holds a character names it. */
static const struct {
    unsigned first, last;
    const char *kind;
} LOOKALIKES[] = {
    {0x00a0, 0x00a0, "no-break space"},
    {0x2007, 0x2007, "no-break space"},
    {0x202f, 0x202f, "no-break space"},
    {0x2002, 0x2002, "en space"},
    {0x2003, 0x2003, "em space"},
    {0x2009, 0x2009, "thin space"},
    {0x2000, 0x200a, "typographic space"},
    {0x205f, 0x205f, "typographic space"},
    {0x3000, 0x3000, "full-width space"},
    {0x200b, 0x200b, "zero-width space"},
    {0xfeff, 0xfeff, "byte-order mark"},
    {0x00ad, 0x00ad, "soft hyphen"},
    {0x200c, 0x200f, "invisible character"},
    {0x2028, 0x202e, "invisible character"},
    {0x2060, 0x206f, "invisible character"},
    {0x061c, 0x061c, "invisible character"},
    {0x2018, 0x201f, "typographic quote"},
    {0x2039, 0x203a, "typographic quote"},
    {0x00ab, 0x00ab, "typographic quote"},
    {0x00bb, 0x00bb, "typographic quote"},
    {0x2032, 0x2033, "prime"},
    {0x00b4, 0x00b4, "acute accent"},
    {0x2010, 0x2011, "typographic hyphen"},
    {0xfe63, 0xfe63, "typographic hyphen"},
    {0x2012, 0x2015, "typographic dash"},
    {0xfe58, 0xfe58, "typographic dash"},
    {0x2212, 0x2212, "typographic minus"},
    {0x2026, 0x2026, "typographic ellipsis"},
    {0xff0c, 0xff0c, "full-width comma"},
    {0xff1a, 0xff1a, "full-width colon"},
    {0xff01, 0xff5e, "full-width character"},
};

/* `low` is the place of the low byte in a unit. */
static bool starts_utf16(const char *bytes, int low)
{
    const bool has_mark = memcmp(bytes, low ? "\xfe\xff" : "\xff\xfe", 2) == 0;
    const bool is_ascii =
        bytes[low] >= ' ' && bytes[low] <= '~' && !bytes[!low] && !bytes[2 + !low];
    /* UTF-32 starts alike, but its second unit is zero. */
    return (has_mark || is_ascii) && (bytes[2] || bytes[3]);
}

enum text_encoding unicode_encoding(const char *bytes, size_t length)
{
    if (length < ENCODING_MARK_BYTES)
        return ENCODING_UTF8;
    if (starts_utf16(bytes, 0))
        return ENCODING_UTF16_LE;
    return starts_utf16(bytes, 1) ? ENCODING_UTF16_BE : ENCODING_UTF8;
}

const char *unicode_skip_mark(const char *text)
{
    static const char MARK[] = u8"\ufeff";
    return strncmp(text, MARK, strlen(MARK)) == 0 ? text + strlen(MARK) : text;
}

size_t unicode_from_utf16(char *utf8, const char *utf16, size_t length, enum text_encoding encoding,
                          struct error *error)
{
    iconv_t converter =
        iconv_open("UTF-8", encoding == ENCODING_UTF16_LE ? "UTF-16LE" : "UTF-16BE");
    if ((intptr_t)converter == -1) {
        error_set(error, "this system's iconv cannot read UTF-16; save the file as UTF-8");
        return 0;
    }
    char *end = utf8, *rest = (char *)utf16; /* iconv does not write to it */
    size_t room = length / 2 * 3;
    /* iconv stops at half a surrogate pair, which the end of a piece of a file can make. */
    while (iconv(converter, &rest, &length, &end, &room) == (size_t)-1 && length >= 2) {
        *end++ = '?';
        room--;
        rest += 2;
        length -= 2;
    }
    iconv_close(converter);
    return (size_t)(end - utf8);
}

struct lookalike unicode_lookalike_at(const char *text)
{
    /* In UTF-8, each of them has two or three bytes. */
    const size_t bytes = (*text & 0xe0) == 0xc0 ? 2 : (*text & 0xf0) == 0xe0 ? 3 : 0;
    struct lookalike found = {0};
    unsigned code = *text & 0x1f;
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return found;
        code = code << 6 | (text[i] & 0x3f);
    }
    for (size_t i = 0; bytes && !found.bytes && i < COUNT_OF(LOOKALIKES); i++)
        if (code >= LOOKALIKES[i].first && code <= LOOKALIKES[i].last) {
            found.bytes = bytes;
            snprintf(found.name, sizeof found.name, "%s U+%04X", LOOKALIKES[i].kind, code);
        }
    return found;
}

struct lookalike unicode_find_lookalike(const char *text, size_t length)
{
    struct lookalike found = {0};
    for (size_t at = 0; at < length && !found.bytes; at++)
        found = unicode_lookalike_at(text + at);
    return found;
}
