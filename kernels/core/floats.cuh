/* The four floating-point types of elements, for kernels that take f16 and bf16 too. */
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "kernels/core/launch.cuh"

/* The type in which elements are added. */
template <class T>
using Widened = std::conditional_t<sizeof(T) == 2, float, T>;

/* Calls `use` with a value of the type, which is `Integer` for both integer types. */
template <class Integer, class Use>
auto with_element(rb_type type, Use use)
{
    switch (type) {
    case RB_I32:
    case RB_I64:
        return use(Integer());
    case RB_F16:
        return use(__half());
    case RB_BF16:
        return use(__nv_bfloat16());
    default:
        return with_real(type, use);
    }
}
