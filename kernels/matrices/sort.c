#include "kernels/matrices/spec.h"

#include <string.h>

enum { SHORT_RUN = 40, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

/* Insertion without a branch on the keys: mispredictions would cost more than the extra steps. */
static void sort_short(uint64_t *keys, int64_t count)
{
    for (int64_t next = 1; next < count; next++) {
        const uint64_t key = keys[next];
        uint64_t upper = key;
        for (int64_t at = next; at > 0; at--) {
            const uint64_t lower = keys[at - 1];
            keys[at] = lower > upper ? lower : upper;
            upper = lower < key ? lower : key;
        }
        keys[0] = upper;
    }
}

static void sort_by_digit(uint64_t *target, const uint64_t *source, int64_t count, int shift)
{
    int64_t next[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        next[(source[i] >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (int64_t i = 0; i < count; i++)
        target[next[(source[i] >> shift) % DIGITS]++] = source[i];
}

void sort_keys(uint64_t *keys, uint64_t *scratch, int64_t count, int sorted_bits)
{
    if (count <= SHORT_RUN) {
        sort_short(keys, count);
        return;
    }
    uint64_t differing = 0;
    for (int64_t i = 0; i < count; i++)
        differing |= keys[i] ^ keys[0];
    for (int shift = sorted_bits; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        sort_by_digit(scratch, keys, count, shift);
        memcpy(keys, scratch, (size_t)count * sizeof *keys);
    }
}
