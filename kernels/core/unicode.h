/* What editors and web pages do to text that should be ASCII: UTF-16, and lookalike characters. */
#pragma once

#include "kernels/core/base.h"
#include "kernels/core/error.h"

enum text_encoding { ENCODING_UTF8, ENCODING_UTF16_LE, ENCODING_UTF16_BE };

enum { ENCODING_MARK_BYTES = 4 };

/* By the byte-order mark, or by the zero beside a first character that is ASCII. */
enum text_encoding unicode_encoding(const char *bytes, size_t length);

/* Past the UTF-8 byte-order mark that `text` may start with. */
const char *unicode_skip_mark(const char *text);

/* Writes at most 3 bytes for each 2, and returns how many. Half a surrogate pair becomes `?`. */
size_t unicode_from_utf16(char *utf8, const char *utf16, size_t length, enum text_encoding encoding,
                          struct error *error);

/* A character that people take for a space or an ASCII sign, or do not see at all. */
struct lookalike {
    size_t bytes; /* in UTF-8; 0 if there is no such character */
    char name[32];
};

/* The one that `text` starts with. Reads no further than the first ASCII byte. */
struct lookalike unicode_lookalike_at(const char *text);

/* The first one among `length` bytes of a string. */
struct lookalike unicode_find_lookalike(const char *text, size_t length);
