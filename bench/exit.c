#include "bench/exit.h"

#include <stdio.h>
#include <stdlib.h>

void *must(void *memory)
{
    if (!memory) {
        fputs("rankbench: out of host memory\n", stderr);
        exit(EXIT_CASE_FAILED);
    }
    return memory;
}
