/* Which release this is, and how it was built. */
#pragma once

/* Emits version, commit, c_compiler, c_flags, cuda_compiler and cuda_flags. */
void version_describe(void (*emit)(void *sink, const char *name, const char *value), void *sink);

/* The source tree that it was built in, which may be gone. */
const char *version_source_folder(void);
