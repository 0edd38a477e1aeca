#include "bench/config/words.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "kernels/core/unicode.h"

enum { MAX_WORD_LENGTH = 48 };

static const struct {
    const char *typed, *meant;
} synonyms[] = {
    {"float", "f32"},  {"single", "f32"},  {"float32", "f32"}, {"fp32", "f32"},
    {"half", "f16"},   {"float16", "f16"}, {"fp16", "f16"},    {"bfloat16", "bf16"},
    {"double", "f64"}, {"fp64", "f64"},    {"float64", "f64"}, {"int", "i32"},
    {"int32", "i32"},  {"yes", "true"},    {"on", "true"},     {"no", "false"},
    {"off", "false"},  {"true", "on"},     {"yes", "on"},      {"false", "off"},
    {"no", "off"},
};

static int fold(char letter)
{
    return letter == '-' ? '_' : tolower((unsigned char)letter);
}

bool word_equal(const char *a, const char *b)
{
    for (; *a && fold(*a) == fold(*b); a++)
        b++;
    return *a == *b;
}

static int index_of(const char *const *words, const char *text)
{
    for (int i = 0; words && words[i]; i++)
        if (word_equal(words[i], text))
            return i;
    return -1;
}

int word_find(const char *const *words, const char *text)
{
    int found = index_of(words, text);
    for (size_t i = 0; words && found < 0 && i < COUNT_OF(synonyms); i++)
        if (word_equal(synonyms[i].typed, text))
            found = index_of(words, synonyms[i].meant);
    return found;
}

/* Insertions, deletions, changes and swaps of neighbours. */
static int64_t edit_distance(const char *a, const char *b)
{
    const size_t rows = strnlen(a, MAX_WORD_LENGTH), columns = strnlen(b, MAX_WORD_LENGTH);
    int64_t cost[MAX_WORD_LENGTH + 1][MAX_WORD_LENGTH + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (int64_t)(i + j);
                continue;
            }
            cost[i][j] = min_i64(min_i64(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                cost[i][j] = min_i64(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][columns];
}

const char *word_nearest(const char *const *words, const char *text)
{
    const char *nearest = NULL;
    int64_t least = MAX_WORD_LENGTH;
    for (; words && *words; words++) {
        const int64_t distance = edit_distance(*words, text);
        const bool is_slip = distance <= max_i64(1, (int64_t)strlen(*words) / 3);
        const bool is_part = strlen(text) >= 3 && (strcasestr(*words, text) ||
                                                   strncasecmp(*words, text, strlen(*words)) == 0);
        if ((is_slip || is_part) && distance < least) {
            nearest = *words;
            least = distance;
        }
    }
    return nearest;
}

void word_name_lookalike(const char *text, struct error *error)
{
    const struct lookalike lookalike = unicode_find_lookalike(text, strlen(text));
    const size_t used = strlen(error->text);
    if (lookalike.bytes && !strstr(error->text, lookalike.name))
        snprintf(error->text + used, sizeof error->text - used,
                 "; the text holds the %s: retype it in ASCII", lookalike.name);
}

int word_refuse(const char *const *words, const char *text, const char *what, struct error *error)
{
    if (unicode_find_lookalike(text, strlen(text)).bytes) {
        error_set(error, "'%.80s' is not %s", text, what);
        word_name_lookalike(text, error);
        return -1;
    }
    if (strchr(text, ','))
        return error_set(error, "'%.80s' is not %s; write a list in brackets, as [a, b]", text,
                         what);
    const char *nearest = word_nearest(words, text);
    if (nearest)
        return error_set(error, "'%.80s' is not %s; did you mean '%s'?", text, what, nearest);
    char all[ERROR_TEXT_SIZE] = "";
    for (size_t i = 0, used = 0; words[i]; i++, used = strlen(all))
        snprintf(all + used, sizeof all - used, "%s%s", i ? ", " : "", words[i]);
    return error_set(error, "'%.80s' is not %s; choose from %s", text, what, all);
}
