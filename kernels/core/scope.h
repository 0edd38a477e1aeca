/* A scope owns memory and handles, and releases them together, newest first. */
#pragma once

#include "kernels/core/gpu.h"

BEGIN_C

struct scope {
    struct scope_entry *newest;
    struct error *error; /* where a failed allocation is described */
};

/* Uninitialised, aligned to 256 bytes, and never NULL for no bytes. NULL when memory is out. */
void *scope_alloc(struct scope *scope, struct gpu *gpu, int64_t count, size_t element_size);

/* The same, zeroed in the order of the work queued on `gpu`. */
void *scope_alloc_zeroed(struct scope *scope, struct gpu *gpu, int64_t count, size_t element_size);

/* Uninitialised host memory that a GPU can reach. */
void *scope_alloc_pinned(struct scope *scope, int64_t count, size_t element_size);

/* One zeroed host object. */
void *scope_new(struct scope *scope, size_t size);

/* A copy of a host array on `gpu`. */
void *scope_copy(struct scope *scope, struct gpu *gpu, const void *host, int64_t count,
                 size_t element_size);

/* Has `release(object)` called when the scope closes. Returns `object`, or NULL on failure. */
void *scope_defer(struct scope *scope, void (*release)(void *), void *object);

size_t scope_gpu_bytes(const struct scope *scope);

/* The scope can be used again afterwards. */
void scope_close(struct scope *scope);

/* Copies between the host and `gpu`, after the work queued there; complete on return. */
void memory_write(struct gpu *gpu, void *target, const void *host, size_t bytes);
void memory_read(struct gpu *gpu, void *host, const void *source, size_t bytes);

/* One value from `gpu`. */
double memory_number(struct gpu *gpu, enum dtype dtype, const void *source);

/* memcpy and memset, in the order of the work queued on `gpu`. */
void memory_copy(struct gpu *gpu, void *target, const void *source, size_t bytes);
void memory_set(struct gpu *gpu, void *target, int byte, size_t bytes);

/* Fills both ends of a block with `byte`, and returns the array of `bytes` between these guards.
 * NULL stays NULL. */
void *memory_guard(struct gpu *gpu, void *block, size_t bytes, size_t guard_bytes, int byte);

/* Fills an output with NaN (or -1), so that what a kernel leaves unwritten shows. */
static inline void memory_poison(struct gpu *gpu, void *target, size_t bytes)
{
    memory_set(gpu, target, 0xff, bytes);
}

END_C
