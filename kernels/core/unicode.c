#include "kernels/core/unicode.h"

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

static unsigned utf16_unit(const char *bytes, enum text_encoding encoding)
{
    const int high = encoding == ENCODING_UTF16_LE;
    return (unsigned)(unsigned char)bytes[high] << 8 | (unsigned char)bytes[!high];
}

static bool starts_utf16(const char *bytes, enum text_encoding encoding)
{
    const unsigned first = utf16_unit(bytes, encoding), second = utf16_unit(bytes + 2, encoding);
    /* UTF-32 starts alike, but its second unit is zero. */
    return second != 0 && (first == 0xfeff || (first >= ' ' && first <= '~' && second <= '~'));
}

enum text_encoding unicode_encoding(const char *bytes, size_t length)
{
    if (length < ENCODING_MARK_BYTES)
        return ENCODING_UTF8;
    if (starts_utf16(bytes, ENCODING_UTF16_LE))
        return ENCODING_UTF16_LE;
    return starts_utf16(bytes, ENCODING_UTF16_BE) ? ENCODING_UTF16_BE : ENCODING_UTF8;
}

const char *unicode_skip_mark(const char *text)
{
    static const char MARK[] = u8"\ufeff";
    return strncmp(text, MARK, strlen(MARK)) == 0 ? text + strlen(MARK) : text;
}

size_t unicode_from_utf16(char *utf8, const char *utf16, size_t length, enum text_encoding encoding)
{
    char *end = utf8;
    for (size_t at = 0; at + 1 < length; at += 2) {
        const unsigned unit = utf16_unit(utf16 + at, encoding);
        if (unit >= 0x800) {
            *end++ = (char)(0xe0 | unit >> 12);
            *end++ = (char)(0x80 | (unit >> 6 & 0x3f));
        } else if (unit >= 0x80) {
            *end++ = (char)(0xc0 | unit >> 6);
        }
        *end++ = (char)(unit < 0x80 ? unit : 0x80 | (unit & 0x3f));
    }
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
