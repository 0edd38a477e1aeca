/* The public calls of a library that was built without CUDA. */
#pragma once

#include <rankbench/common.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define ABSENT(name, ...)                                                                          \
    rb_status name(__VA_ARGS__)                                                                    \
    {                                                                                              \
        return RB_ERROR_NO_CUDA;                                                                   \
    }
#define ABSENT_CREATE(name, type, ...)                                                             \
    rb_status name(struct type **made, __VA_ARGS__)                                                \
    {                                                                                              \
        if (made)                                                                                  \
            *made = NULL;                                                                          \
        return RB_ERROR_NO_CUDA;                                                                   \
    }
#define ABSENT_DESTROY(type)                                                                       \
    void type##_destroy(struct type *made)                                                         \
    {                                                                                              \
    }
