#pragma once

#include "kernels/lib/pattern.h"
#include "kernels/stream/kernels.h"

struct stream_state {
    struct stream_task task;
    struct span part;
    struct pattern a, b;
};
