#include "bench/config/syntax.h"

#include <string.h>

#include "bench/config/words.h"

static bool is_indented_by_tab(const char *text, size_t line)
{
    for (; line > 1 && strchr(text, '\n'); line--)
        text = strchr(text, '\n') + 1;
    return text[strspn(text, " -")] == '\t';
}

static size_t explain(const yaml_parser_t *parser, const char *text, size_t length,
                      struct error *error)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        size_t line = 1;
        for (size_t i = 0; i < parser->problem_offset && i < length; i++)
            line += text[i] == '\n';
        error_set(error, "this is not UTF-8 text (%s); save the file as UTF-8", problem);
        return line;
    }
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
    const size_t line = explain(parser, text, length, error);
    if (strstr(text, NO_BREAK_SPACE))
        error_prefix(error, "the file has no-break spaces, which YAML takes for letters; ");
    return line;
}
