/* Only C++ can read the header that has it. */
#include "bench/place/toolkit.h"
#include <cstdio>
#include <cub/version.cuh>

void gpu_format_cub_version(char *text, size_t size)
{
    snprintf(text, size, "%d.%d.%d", CUB_MAJOR_VERSION, CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION);
}
