/*
 * C's template: includes TYPED_FILE once with `real` as float and once as double. The file names
 * its functions TYPED(name), and callers pick one with BY_DTYPE(dtype, name).
 */
#define BY_DTYPE(dtype, name) ((dtype) == DTYPE_F32 ? name##_f32 : name##_f64)

#define real float
#define TYPED(name) name##_f32
#include TYPED_FILE
#undef real
#undef TYPED

#define real double
#define TYPED(name) name##_f64
#include TYPED_FILE
#undef real
#undef TYPED
