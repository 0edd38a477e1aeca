/* Sorting the short and long runs of integers that rows are made of. */
#pragma once

#include "kernels/core/base.h"

/* An LSD radix sort. Keys must already ascend in their `sorted_bits` lowest bits. */
void sort_keys(uint64_t *keys, uint64_t *scratch, int64_t count, int sorted_bits);
