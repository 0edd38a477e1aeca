/* Turns libyaml's complaints into what a user should change. */
#pragma once

#include <yaml.h>

#include "kernels/core/error.h"

#define QUOTE_PATTERN_ADVICE "put a pattern that starts with * in quotes, as in \"*.mtx\""

/* Describes why parsing `text` failed, and returns the line. */
size_t syntax_explain(const yaml_parser_t *parser, const char *text, size_t length,
                      struct error *error);
