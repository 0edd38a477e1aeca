/*
 * What the calls of librankbench have in common. The library has no global state and no MPI.
 *
 * A call works on the calling thread's current GPU. Its arrays lie in memory that this GPU can
 * reach, and need only the alignment of their type. A pointer to no elements may be NULL.
 *
 * A `reserved` member leaves room for later releases. It must be zeros, as an initialiser makes it.
 */
#ifndef RB_COMMON_H
#define RB_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The same type as cudaStream_t. NULL is the legacy default stream. */
typedef struct CUstream_st *rb_stream;

/* RB_F16 is IEEE binary16, and RB_BF16 is bfloat16. Each call says which types it takes. */
enum rb_type { RB_F32 = 1, RB_F64, RB_I32, RB_I64, RB_F16, RB_BF16 };

/* One of the values below. A call that refuses its arguments queues no work. */
typedef int rb_status;

enum {
    RB_SUCCESS,
    RB_ERROR_NO_CUDA,
    RB_ERROR_NULL_POINTER,
    RB_ERROR_MISALIGNED,
    RB_ERROR_HOST_POINTER,
    RB_ERROR_OVERLAP,
    RB_ERROR_SIZE,
    RB_ERROR_TYPE,
    RB_ERROR_OP,
    RB_ERROR_LAUNCH_SHAPE,
    RB_ERROR_SHORT_WORKSPACE,
    RB_ERROR_ROW_OFFSETS,
    RB_ERROR_COLUMN_INDEX,
    RB_ERROR_FORMAT,
    RB_ERROR_CAPTURING,
    RB_ERROR_OUT_OF_MEMORY,
    RB_ERROR_RESERVED,
    RB_ERROR_OPTION,
    RB_ERROR_NOT_SQUARE,
    RB_ERROR_DIAGONAL,
    RB_ERROR_PRECONDITIONER,
    RB_ERROR_ROW_INDEX,
    RB_ERROR_RANKS_DIFFER,
    RB_ERROR_COMMUNICATOR,
    RB_ERROR_TRANSPORT,
    RB_ERROR_BUFFER,
    RB_ERROR_BUSY,
    RB_ERROR_TIMEOUT,
    RB_ERROR_SEGMENT_OFFSETS,
    RB_ERROR_CUDA = 1000 /* and above: this plus a cudaError_t */
};

/* The cause in words. The text is a constant, and never NULL. */
const char *rb_status_message(rb_status status);

#ifdef __cplusplus
}
#endif

#endif
