/* cmocka, and the seeded draws that property tests make their inputs from. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/core/random.h"

static inline uint64_t draw_bits(void)
{
    static int64_t draws;
    return random_bits(2718, draws++);
}

static inline int64_t draw_below(int64_t limit)
{
    return (int64_t)(draw_bits() % (uint64_t)limit);
}
