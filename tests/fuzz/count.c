/* Any text is either refused with a cause, or is a range that holds together. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/config/count.h"

enum { LONGEST_WALK = 1000 };

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_range(const struct count_range *range)
{
    require(range->first >= 0 && range->first <= range->last && range->length >= 1);
    int64_t value = range->first;
    for (uint64_t i = 1; i < range->length && i < LONGEST_WALK; i++) {
        const int64_t next = count_range_next(range, value);
        require(next > value && next <= range->last);
        value = next;
    }
    require(range->length > LONGEST_WALK || value == range->last);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct count_range range;
    struct error error = {0};
    const bool is_range = count_parse_range(text, &range, &error) == 0;
    require(is_range == (error.text[0] == '\0'));
    if (is_range)
        check_range(&range);

    int64_t count;
    if (count_parse(text, &count, &error) == 0) {
        require(is_range && range.length == 1 && range.first == count);
        char plain[32];
        snprintf(plain, sizeof plain, "%" PRId64, count);
        require(count_parse(plain, &count, &error) == 0 && count == range.first);
    }
    free(text);
    return 0;
}
