/* Keys and fixed words, which match in any letter case and with `-` for `_`. */
#pragma once

#include "kernels/core/error.h"

bool word_equal(const char *a, const char *b);

/* The index in a NULL-terminated list, which may itself be NULL, or -1. Knows `float` for `f32`. */
int word_find(const char *const *words, const char *text);

/* The word that `text` is likely a slip for, or NULL. */
const char *word_nearest(const char *const *words, const char *text);

/* Adds to the cause that `text` holds a character that looks like another, if it does. */
void word_name_lookalike(const char *text, struct error *error);

/* Says that `text` is not `what`, with the nearest word or else all of them. Returns -1. */
int word_refuse(const char *const *words, const char *text, const char *what, struct error *error);
