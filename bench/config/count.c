#include "bench/config/count.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Wide enough for the digits of any count times the largest suffix. */
typedef unsigned __int128 wide;
#define MAX_WIDE ((wide)1 << 120)

static const char TOO_LARGE[] = "is too large: counts end below 2^63";
static const char AMBIGUOUS[] = "is ambiguous: group digits with _, as in 1_000";
static const char NO_COUNT[] = "is not a count; write it like 1000, 1_000, 1e3, 1k, 2^10 or 1Ki";

/* The first thing wrong with the text is kept, and what is read after it does not matter. */
struct scanner {
    const char *at;
    bool of_bytes;
    const char *complaint;
};

static void complain(struct scanner *scanner, const char *complaint)
{
    if (!scanner->complaint)
        scanner->complaint = complaint;
}

static bool is_digit(char character)
{
    return isdigit((unsigned char)character);
}

static bool take(struct scanner *scanner, const char *token)
{
    const size_t length = strlen(token);
    const bool found = strncasecmp(scanner->at, token, length) == 0;
    scanner->at += found ? length : 0;
    return found;
}

static bool take_spaced(struct scanner *scanner, const char *token)
{
    scanner->at += strspn(scanner->at, " \t");
    return take(scanner, token);
}

static wide multiply(struct scanner *scanner, wide a, wide b)
{
    if (b && a > MAX_WIDE / b) {
        complain(scanner, TOO_LARGE);
        return 0;
    }
    return a * b;
}

static wide times_power(struct scanner *scanner, wide value, wide base, wide exponent)
{
    for (; exponent > 0 && value > 0 && base != 1; exponent--)
        value = multiply(scanner, value, base);
    return value;
}

/* Appends the digits to `value`, and returns how many there were. */
static size_t scan_digits(struct scanner *scanner, wide *value)
{
    size_t count = 0;
    if (!is_digit(*scanner->at))
        complain(scanner, NO_COUNT);
    for (; is_digit(*scanner->at); count++) {
        *value = multiply(scanner, *value, 10) + (unsigned)(*scanner->at++ - '0');
        scanner->at += scanner->at[0] == '_' && is_digit(scanner->at[1]);
    }
    return count;
}

static wide scan_suffix(struct scanner *scanner)
{
    static const char *const prefixes[] = {"k", "M", "G", "T"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (take_spaced(scanner, prefixes[i]))
            return times_power(scanner, 1, take(scanner, "i") || scanner->of_bytes ? 1024 : 1000,
                               i + 1);
    return 1;
}

/* What follows the whole digits of a number that is no power. */
static wide scan_decimal(struct scanner *scanner, wide value)
{
    wide down = 0, up = 0; /* powers of ten */
    const bool could_be_grouped = value > 0 && value < 1000;
    if (scanner->at[0] == '.' && is_digit(scanner->at[1]) && take(scanner, "."))
        down = scan_digits(scanner, &value);
    const bool has_exponent = take(scanner, "e");
    if (has_exponent) {
        const bool negative = !take(scanner, "+") && take(scanner, "-");
        wide exponent = 0;
        scan_digits(scanner, &exponent);
        *(negative ? &down : &up) += exponent;
    }
    const wide scale = scan_suffix(scanner);
    if (could_be_grouped && down == 3 && !has_exponent && scale == 1)
        complain(scanner, AMBIGUOUS);
    value = multiply(scanner, value, scale);
    for (; down > up && value > 0; down--, value /= 10)
        if (value % 10)
            complain(scanner, "is not a whole number");
    return times_power(scanner, value, 10, up > down ? up - down : 0);
}

static int64_t scan_count(struct scanner *scanner)
{
    if (take_spaced(scanner, "-"))
        complain(scanner, "is negative");
    if (scanner->at[0] == '0' && is_digit(scanner->at[1]))
        complain(scanner, "starts with a zero; write digits without it, grouped by _ if at all");
    wide value = 0, exponent = 0;
    scan_digits(scanner, &value);
    struct scanner ahead = *scanner;
    if (take_spaced(&ahead, "^") || take_spaced(&ahead, "**")) {
        scanner->at = ahead.at + strspn(ahead.at, " \t");
        scan_digits(scanner, &exponent);
        value = times_power(scanner, 1, value, exponent);
    } else {
        value = scan_decimal(scanner, value);
    }
    if (take_spaced(scanner, "B") && !scanner->of_bytes)
        complain(scanner, "names bytes, but a count is of elements: drop the B");
    if (take_spaced(scanner, ","))
        complain(scanner, "has a comma: write one count as 1000 or 1_000, and a list as [1, 2]");
    if (value > INT64_MAX)
        complain(scanner, TOO_LARGE);
    return scanner->complaint ? 0 : (int64_t)value;
}

static int finish(struct scanner *scanner, const char *text, struct error *error)
{
    if (*scanner->at)
        complain(scanner, NO_COUNT);
    if (scanner->of_bytes && scanner->complaint == NO_COUNT)
        scanner->complaint = "is not a number of bytes; write it like 8, 8K, 16MiB or 2^20";
    return scanner->complaint ? error_set(error, "'%.80s' %s", text, scanner->complaint) : 0;
}

static int parse_count(struct scanner scanner, int64_t *count, struct error *error)
{
    const char *text = scanner.at;
    *count = scan_count(&scanner);
    return finish(&scanner, text, error);
}

int count_parse(const char *text, int64_t *count, struct error *error)
{
    return parse_count((struct scanner){text}, count, error);
}

int count_parse_bytes(const char *text, int64_t *bytes, struct error *error)
{
    return parse_count((struct scanner){text, .of_bytes = true}, bytes, error);
}

bool count_is_ambiguous(const char *text)
{
    struct scanner scanner = {text};
    scan_count(&scanner);
    return scanner.complaint == AMBIGUOUS && !*scanner.at;
}

static void scan_product_range(struct scanner *scanner, struct count_range *range, int64_t end)
{
    range->factor = scan_count(scanner);
    if (range->factor < 2 || range->first == 0) {
        complain(scanner, "never grows: with x, start above 0 and take a factor of 2 or more");
        return;
    }
    for (; range->last <= end / range->factor; range->length++)
        range->last *= range->factor;
}

static void scan_sum_range(struct scanner *scanner, struct count_range *range, int64_t end)
{
    range->step = scan_count(scanner);
    if (range->step == 0) {
        complain(scanner, "never grows: its step is 0");
        return;
    }
    const int64_t steps = (end - range->first) / range->step;
    range->last += steps * range->step;
    range->length += (uint64_t)steps;
}

static int parse_range(struct scanner scanner, struct count_range *range, struct error *error)
{
    const char *text = scanner.at;
    take_spaced(&scanner, "+");
    const int64_t first = scan_count(&scanner);
    *range = (struct count_range){.first = first, .last = first, .factor = 1, .length = 1};
    if (take_spaced(&scanner, "..")) {
        const int64_t end = scan_count(&scanner);
        if (end < first)
            complain(&scanner, "runs backwards: put the smaller count first");
        else if (take(&scanner, "x") || take(&scanner, "*") || take(&scanner, "×"))
            scan_product_range(&scanner, range, end);
        else if (take(&scanner, "+"))
            scan_sum_range(&scanner, range, end);
        else
            complain(&scanner, "needs a factor or a step, as in 1..64 x2 or 1..8 +1");
    }
    return finish(&scanner, text, error);
}

int count_parse_range(const char *text, struct count_range *range, struct error *error)
{
    return parse_range((struct scanner){text}, range, error);
}

int count_parse_byte_range(const char *text, struct count_range *range, struct error *error)
{
    return parse_range((struct scanner){text, .of_bytes = true}, range, error);
}
