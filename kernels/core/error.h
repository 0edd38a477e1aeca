/*
 * The one error convention. A function that can fail takes a `struct error *` and returns -1 (or
 * NULL) after describing the cause there; it returns 0 otherwise. The first cause is kept, so a
 * caller may make several calls and look once. Only the commands in bench/ print or exit.
 */
#pragma once

#include "kernels/core/base.h"

BEGIN_C

enum { ERROR_TEXT_SIZE = 1024 };

/* In rising order of severity. */
enum error_kind {
    ERROR_NONE,
    ERROR_SKIPPED, /* the case cannot run here, and nothing is broken */
    ERROR_FAILED,
    ERROR_FATAL, /* this process cannot run another case, as after a sticky CUDA error */
};

struct error {
    enum error_kind kind;
    char text[ERROR_TEXT_SIZE];
    rb_status status; /* for a public call to return; 0 where only the text has the cause */
};

/* Returns -1. */
int error_raise(struct error *error, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define error_set(error, ...) error_raise(error, ERROR_FAILED, __VA_ARGS__)
#define error_skip(error, ...) error_raise(error, ERROR_SKIPPED, __VA_ARGS__)

/* Gives the first cause its status: error_set(error_with(error, status), ...). */
static inline struct error *error_with(struct error *error, rb_status status)
{
    if (error->kind == ERROR_NONE)
        error->status = status;
    return error;
}

/* Describes a status in its own words, and returns -1. It returns 0 for RB_SUCCESS. */
int error_from_status(struct error *error, rb_status status);

/* What a public call returns. Only a transport describes its failures without a status. */
static inline rb_status error_to_status(const struct error *error)
{
    return error->kind == ERROR_NONE ? RB_SUCCESS
           : error->status           ? error->status
                                     : RB_ERROR_TRANSPORT;
}

/* Puts context, such as a file and line, before the cause. Returns -1. */
int error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline int error_status(const struct error *error)
{
    return error->kind == ERROR_NONE ? 0 : -1;
}

/* CUDA's words for a cudaError_t, in a build with CUDA or without. */
const char *cuda_error_message(int error);

END_C

/* Skips the case, with this cause and the remedy. Returns -1. */
#define range_skip(error, dtype, format, ...)                                                      \
    error_skip(error, "the data does not fit %s: " format "; %sscale the data",                    \
               WORDS_OF(EACH_DTYPE)[dtype], ##__VA_ARGS__,                                         \
               (dtype) == DTYPE_F32 ? "use f64, or " : "")
