#include "bench/config/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"
#include "kernels/core/unicode.h"

/* As libyaml sees the text: in UTF-8, and with LF for CR and CRLF. The caller frees it. */
static char *decode(const char *text, size_t length, struct error *error)
{
    const enum text_encoding encoding = unicode_encoding(text, length);
    char *decoded = must(calloc(length / 2 * 3 + 2, 1)), *end = decoded;
    if (encoding == ENCODING_UTF8)
        memcpy(decoded, text, length);
    else
        unicode_from_utf16(decoded, text, length, encoding, error);
    for (const char *at = unicode_skip_mark(decoded); *at; at++)
        if (*at != '\r' || at[1] != '\n')
            *end++ = *at == '\r' ? '\n' : *at;
    *end = '\0';
    return decoded;
}

static bool is_indented_by_tab(const char *text, size_t line)
{
    for (; line > 1 && strchr(text, '\n'); line--)
        text = strchr(text, '\n') + 1;
    return text[strspn(text, " -")] == '\t';
}

/* The last one outside comments, up to the error's line: YAML may notice it lines later. */
static void name_lookalike(const char *text, size_t error_line, struct error *error)
{
    struct lookalike last = {0};
    size_t last_line = 0;
    for (size_t line = 1; line <= error_line && text; line++) {
        const struct lookalike found = unicode_find_lookalike(text, strcspn(text, "#\n"));
        if (found.bytes) {
            last = found;
            last_line = line;
        }
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    if (last.bytes)
        error_prefix(error, "line %zu holds the %s, which YAML takes for a letter; ", last_line,
                     last.name);
}

static const char *problem_of(const yaml_parser_t *parser)
{
    return parser->problem ? parser->problem : "out of memory";
}

static size_t explain_encoding(const yaml_parser_t *parser, const char *text, size_t length,
                               struct error *error)
{
    char *before =
        decode(text, parser->problem_offset < length ? parser->problem_offset : length, error);
    size_t line = 1;
    for (const char *at = before; *at; at++)
        line += *at == '\n';
    free(before);
    error_set(error, "this is not UTF-8 text (%s); save the file as UTF-8", problem_of(parser));
    return line;
}

static size_t explain(const yaml_parser_t *parser, const char *text, struct error *error)
{
    const char *problem = problem_of(parser);
    const size_t line = parser->problem_mark.line + 1;
    if (is_indented_by_tab(text, line))
        error_set(error, "a tab is used for indentation; YAML takes only spaces");
    else if (!parser->context)
        error_set(error, "%s; check the indentation, and quote text that holds ': '", problem);
    else if (strstr(parser->context, "alias"))
        error_set(error, "YAML takes * for an alias: " QUOTE_PATTERN_ADVICE);
    else if (strstr(parser->context, "simple key")) {
        error_set(error, "expected 'key: value', with a space after the colon");
        return parser->context_mark.line + 1;
    } else if (strstr(parser->context, "parsing a block"))
        error_set(error,
                  "this does not line up with the block that starts on line %zu; check the "
                  "indentation, and text after a quote or bracket",
                  parser->context_mark.line + 1);
    else
        error_set(error, "%s %s that starts on line %zu", problem, parser->context,
                  parser->context_mark.line + 1);
    return line;
}

size_t syntax_explain(const yaml_parser_t *parser, const char *text, size_t length,
                      struct error *error)
{
    if (parser->error == YAML_READER_ERROR)
        return explain_encoding(parser, text, length, error);
    char *decoded = decode(text, length, error);
    const size_t line = explain(parser, decoded, error);
    name_lookalike(decoded, line, error);
    free(decoded);
    return line;
}
