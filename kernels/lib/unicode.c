#include "kernels/lib/unicode.h"

#include <iconv.h>
#include <string.h>

static const struct lookalike LOOKALIKES[] = {
    {u8"\u00a0", "no-break space U+00A0"},     {u8"\u202f", "no-break space U+202F"},
    {u8"\u2007", "no-break space U+2007"},     {u8"\u2002", "en space U+2002"},
    {u8"\u2003", "em space U+2003"},           {u8"\u2009", "thin space U+2009"},
    {u8"\u3000", "full-width space U+3000"},   {u8"\u200b", "zero-width space U+200B"},
    {u8"\ufeff", "byte-order mark U+FEFF"},    {u8"\u00ad", "soft hyphen U+00AD"},
    {u8"\u2018", "typographic quote U+2018"},  {u8"\u2019", "typographic quote U+2019"},
    {u8"\u201a", "typographic quote U+201A"},  {u8"\u201c", "typographic quote U+201C"},
    {u8"\u201d", "typographic quote U+201D"},  {u8"\u201e", "typographic quote U+201E"},
    {u8"\u00ab", "typographic quote U+00AB"},  {u8"\u00bb", "typographic quote U+00BB"},
    {u8"\u2010", "typographic hyphen U+2010"}, {u8"\u2011", "typographic hyphen U+2011"},
    {u8"\u2013", "typographic dash U+2013"},   {u8"\u2014", "typographic dash U+2014"},
    {u8"\u2212", "typographic minus U+2212"},  {u8"\u2026", "typographic ellipsis U+2026"},
    {u8"\uff0c", "full-width comma U+FF0C"},   {u8"\uff1a", "full-width colon U+FF1A"},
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

const struct lookalike *unicode_lookalike_at(const char *text)
{
    for (size_t i = 0; *text & 0x80 && i < COUNT_OF(LOOKALIKES); i++)
        if (strncmp(text, LOOKALIKES[i].utf8, strlen(LOOKALIKES[i].utf8)) == 0)
            return &LOOKALIKES[i];
    return NULL;
}

const struct lookalike *unicode_find_lookalike(const char *text, size_t length)
{
    const struct lookalike *found = NULL;
    for (size_t at = 0; at < length && !found; at++)
        found = unicode_lookalike_at(text + at);
    return found;
}
