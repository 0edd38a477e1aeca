/* Faulting in small pages would take a third of the time of reading a large file. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "kernels/core/base.h"

/* Asks for huge pages under an allocation, which may be NULL, and returns it. */
static inline void *pages_prefer_huge(void *memory, size_t bytes)
{
    const size_t worthwhile = 4 << 20, lead = (uintptr_t)memory % (size_t)getpagesize();
    if (memory && bytes >= worthwhile)
        madvise((char *)memory - lead, bytes + lead, MADV_HUGEPAGE);
    return memory;
}
