#include "bench/config/value.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/config/paths.h"
#include "bench/config/words.h"
#include "bench/exit.h"
#include "bench/text/csv.h"

enum { BOUND_TEXT_SIZE = 32 };

static const char *const flag_words[] = {"false", "true", NULL};

static const char *format_bound(double bound, char text[BOUND_TEXT_SIZE])
{
    int exponent;
    if (frexp(bound, &exponent) == 0.5 && exponent > 16)
        snprintf(text, BOUND_TEXT_SIZE, "2^%d", exponent - 1);
    else
        snprintf(text, BOUND_TEXT_SIZE, "%.15g", bound);
    return text;
}

const char *value_describe_limits(const struct param *param, char text[SETTING_TEXT_SIZE])
{
    char min[BOUND_TEXT_SIZE], max[BOUND_TEXT_SIZE];
    format_bound(param->min, min);
    format_bound(param->max, max);
    if (param->exclusive)
        snprintf(text, SETTING_TEXT_SIZE, "above %s and below %s", min, max);
    else if (param->max < 0x1p63)
        snprintf(text, SETTING_TEXT_SIZE, "%s to %s", min, max);
    else if (param->min > -0x1p63)
        snprintf(text, SETTING_TEXT_SIZE, "%s or more", min);
    else
        snprintf(text, SETTING_TEXT_SIZE, "any number");
    return text;
}

static int check_limits(const struct param *param, const char *text, long double number,
                        struct error *error)
{
    if (param->exclusive ? number > param->min && number < param->max
                         : number >= param->min && number <= param->max)
        return 0;
    char limits[SETTING_TEXT_SIZE];
    return error_set(error, "'%.80s' is out of range: it must be %s", text,
                     value_describe_limits(param, limits));
}

/* Text without a digit is meant as one of the words, where there are any. */
static int refuse_if_word(const struct param *param, const char *text, struct error *error)
{
    if (!param->words || strpbrk(text, "0123456789"))
        return 0;
    return word_refuse(param->words, text, "a number or a known word", error);
}

int value_parse_range(const struct param *param, const char *text, struct count_range *range,
                      struct error *error)
{
    if (refuse_if_word(param, text, error) ||
        (param->size_in_bytes ? count_parse_byte_range : count_parse_range)(text, range, error) ||
        check_limits(param, text, range->first, error))
        return -1;
    return check_limits(param, text, range->last, error);
}

static int parse_real(const char *text, double *real, struct error *error)
{
    if (strchr(text, ','))
        return error_set(error,
                         "'%.80s' has a comma: write a decimal point, as in 0.5, and a list "
                         "as [0.5, 1]",
                         text);
    char *end;
    errno = 0;
    *real = strtod(text, &end) + 0.0; /* no -0 */
    if (end == text || *end || text[strspn(text, "0123456789+-.eE")])
        return error_set(error, "'%.80s' is not a number; write it like 0.5 or 1e-8", text);
    return errno ? error_set(error, "'%.80s' is too large or too small for a double", text) : 0;
}

int value_parse_amount(const char *text, double *amount, struct error *error)
{
    int64_t count;
    if (count_parse(text, &count, &(struct error){0}) == 0) {
        *amount = (double)count;
        return 0;
    }
    if (count_is_ambiguous(text))
        return error_set(error,
                         "'%.80s' is ambiguous: group digits with _, as in 1_000, or write a "
                         "fraction as %.80s0",
                         text, text);
    if (parse_real(text, amount, error))
        return -1;
    return check_limits(&(struct param){.max = INFINITY}, text, *amount, error);
}

int value_parse(const struct param *param, const char *text, struct setting *value,
                struct error *error)
{
    *value = (struct setting){param, .word = word_find(param->words, text)};
    if (value->word >= 0)
        return 0;
    switch (param->type) {
    case PARAM_COUNT:
        if (refuse_if_word(param, text, error) ||
            (param->size_in_bytes ? count_parse_bytes : count_parse)(text, &value->count, error))
            return -1;
        return check_limits(param, text, value->count, error);
    case PARAM_REAL:
        if (refuse_if_word(param, text, error) || parse_real(text, &value->real, error))
            return -1;
        return check_limits(param, text, value->real, error);
    case PARAM_FLAG:
        value->count = word_find(flag_words, text);
        return value->count < 0 ? word_refuse(flag_words, text, "a flag", error) : 0;
    default:
        return word_refuse(param->words, text, "one of its values", error);
    }
}

struct setting value_default(const struct param *param)
{
    struct setting value;
    struct error error = {0};
    value_parse(param, param->default_text, &value, &error);
    assert(!error_status(&error) && "a parameter's default must be one of its values");
    return value;
}

bool value_equal(const struct setting *a, const struct setting *b)
{
    if (a->word >= 0 || b->word >= 0)
        return a->word == b->word;
    if (a->path && b->path)
        return strcmp(a->path, b->path) == 0;
    return a->count == b->count && a->real == b->real;
}

const char *value_format(const struct setting *value, char text[SETTING_TEXT_SIZE])
{
    if (value->word >= 0) {
        snprintf(text, SETTING_TEXT_SIZE, "%s", value->param->words[value->word]);
    } else if (value->path) {
        snprintf(text, SETTING_TEXT_SIZE, "%s", path_base(value->path));
    } else if (value->param->type == PARAM_FLAG) {
        snprintf(text, SETTING_TEXT_SIZE, "%s", flag_words[value->count]);
    } else if (value->param->type == PARAM_COUNT) {
        snprintf(text, SETTING_TEXT_SIZE, "%" PRId64, value->count);
    } else {
        struct csv_row cell = {must(fmemopen(text, SETTING_TEXT_SIZE, "w"))};
        csv_real(&cell, value->real);
        fclose(cell.file);
    }
    return text;
}
