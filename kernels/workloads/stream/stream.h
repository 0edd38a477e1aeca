#pragma once

#include "kernels/core/base.h"
#include "kernels/lib/arrays.h"

BEGIN_C

#define EACH_STREAM_OP(X) X(STREAM_READ, "read") X(STREAM_COPY, "copy") X(STREAM_TRIAD, "triad")
enum stream_op { EACH_STREAM_OP(AS_ENUMERATOR) };

#define TRIAD_SCALE 3

/* read: adds up the 32-bit words of a; copy: out = a; triad: out = a + 3 b. */
struct stream_task {
    enum stream_op op;
    enum dtype dtype;
    int64_t count;
    void *a, *b, *out;
    uint32_t *checksum; /* grows by each read's sum, modulo 2^32 */
};

GPU_CODE void stream_tuned(const struct stream_task *task);

END_C

struct stream_state {
    struct stream_task task;
    struct span part;
    struct pattern a, b;
};
