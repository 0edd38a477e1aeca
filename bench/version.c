#include "bench/version.h"

#include "build_info.h" /* written by the Makefile */

void version_describe(void (*emit)(void *sink, const char *name, const char *value), void *sink)
{
    emit(sink, "version", BUILD_VERSION);
    emit(sink, "commit", BUILD_COMMIT);
    emit(sink, "c_compiler", BUILD_C_COMPILER);
    emit(sink, "c_flags", BUILD_C_FLAGS);
    emit(sink, "cuda_compiler", BUILD_CUDA_COMPILER);
    emit(sink, "cuda_flags", BUILD_CUDA_FLAGS);
}

const char *version_source_folder(void)
{
    return BUILD_SOURCE_FOLDER;
}
