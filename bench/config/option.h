/* One option of any command. */
#pragma once

#include "kernels/core/error.h"

enum { MAX_OPTION_VALUES = 64 };

/* It has a `value` or is a `flag`. */
struct own_option {
    const char *name; /* without the dashes; NULL ends a table */
    const char **value;
    bool *flag;
    int *count; /* if it may be repeated: `value` is then an array of MAX_OPTION_VALUES */
};

/* Takes --NAME, --NAME=VALUE or --NAME VALUE, and returns how many arguments that was. */
int option_take(const struct own_option *table, const char *argument, const char *next,
                struct error *error);

/* A whole command line after its name: options, and at most one `operand`, which is a `what`. */
int options_parse(const struct own_option *table, int argc, char **argv, const char *what,
                  const char **operand, struct error *error);

bool option_asks_for_help(int argc, char **argv);
