/* Stands for the CUDA runtime in a build without it. */
#include "bench/place/toolkit.h"

int gpu_count(struct error *why_none)
{
    error_set(why_none, "this build has no CUDA; set CUDA_HOME or put nvcc on PATH, and rebuild");
    return 0;
}

void gpu_versions(void (*emit)(void *sink, const char *name, const char *version), void *sink)
{
    emit(sink, "cuda_runtime", "none");
}
