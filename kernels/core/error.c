#include "kernels/core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_raise(struct error *error, enum error_kind kind, const char *format, ...)
{
    if (error->kind == ERROR_NONE) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error->text, sizeof error->text, format, arguments);
        va_end(arguments);
    }
    if (error->kind == ERROR_NONE || kind == ERROR_FATAL)
        error->kind = kind;
    return -1;
}

int error_prefix(struct error *error, const char *format, ...)
{
    const struct error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    const size_t used = strlen(error->text), remaining = sizeof error->text - used;
    snprintf(error->text + used, remaining, "%.*s", (int)remaining - 1, cause.text);
    return -1;
}

static const char *const MESSAGES[] = {
    [RB_SUCCESS] = "success",
    [RB_ERROR_NO_CUDA] = "this librankbench was built without CUDA",
    [RB_ERROR_NULL_POINTER] = "a pointer that the call needs is null",
    [RB_ERROR_MISALIGNED] = "an array is not aligned to the size of its elements",
    [RB_ERROR_HOST_POINTER] = "an array lies in host memory that the GPU cannot reach",
    [RB_ERROR_OVERLAP] = "an input and an output overlap",
    [RB_ERROR_SIZE] = "a count or size is negative, or above its limit",
    [RB_ERROR_TYPE] = "the call does not take this type of data or of result",
    [RB_ERROR_OP] = "the call does not take this op",
    [RB_ERROR_LAUNCH_SHAPE] = "block_size must be from 0 to 1024, and blocks must not be negative",
    [RB_ERROR_SHORT_WORKSPACE] = "the workspace is shorter than rb_workspace_bytes()",
    [RB_ERROR_ROW_OFFSETS] =
        "the row offsets must start at the index base, never fall, and span `entries`",
    [RB_ERROR_COLUMN_INDEX] = "a column index is negative, or past the last column",
    [RB_ERROR_FORMAT] = "the format is unknown, or does not suit the matrix or the options",
    [RB_ERROR_CAPTURING] = "this call waits, so its stream must not be captured in a graph",
    [RB_ERROR_OUT_OF_MEMORY] = "out of memory",
    [RB_ERROR_RESERVED] = "a `reserved` member is not zero: give the struct an initialiser",
    [RB_ERROR_OPTION] = "an option has a value that the call does not take",
    [RB_ERROR_NOT_SQUARE] = "the matrix is not square",
    [RB_ERROR_DIAGONAL] = "the Jacobi preconditioner needs a diagonal that is finite and positive",
    [RB_ERROR_PRECONDITIONER] = "the caller's preconditioner has failed",
    [RB_ERROR_ROW_INDEX] = "each global row must belong to exactly one rank",
    [RB_ERROR_RANKS_DIFFER] = "an argument that must be the same on all ranks is not",
    [RB_ERROR_COMMUNICATOR] =
        "MPI is not running, or the communicator is null or an intercommunicator",
    [RB_ERROR_TRANSPORT] = "the transport is missing, does not suit these ranks, or has failed",
    [RB_ERROR_BUFFER] = "this transport needs buffers from rb_comm_alloc",
    [RB_ERROR_BUSY] = "the comm is within an allreduce of pipelined CG",
    [RB_ERROR_TIMEOUT] = "a kernel waited too long for another rank, which has died or stalled",
    [RB_ERROR_SEGMENT_OFFSETS] = "the offsets of the segments fall, or lie outside the array",
};

const char *rb_status_message(rb_status status)
{
    if (status >= RB_ERROR_CUDA)
        return cuda_error_message(status - RB_ERROR_CUDA);
    return (size_t)status < COUNT_OF(MESSAGES) ? MESSAGES[status] : "unknown status";
}

int error_from_status(struct error *error, rb_status status)
{
    return status ? error_set(error_with(error, status), "%s", rb_status_message(status)) : 0;
}
