#include "kernels/core/scope.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256 };

struct scope_entry {
    struct scope_entry *older;
    void (*release)(void *);
    void *object;
    struct gpu *gpu; /* that `bytes` lie on */
    size_t bytes;
};

void *scope_defer(struct scope *scope, void (*release)(void *), void *object)
{
    struct scope_entry *entry = malloc(sizeof *entry);
    if (!entry) {
        release(object);
        error_set(error_with(scope->error, RB_ERROR_OUT_OF_MEMORY), "out of host memory");
        return NULL;
    }
    *entry = (struct scope_entry){scope->newest, release, object};
    scope->newest = entry;
    return object;
}

static void *allocate(struct scope *scope, struct gpu *gpu, bool is_pinned, int64_t count,
                      size_t element_size)
{
    void *memory = NULL;
    size_t bytes = 0;
    /* For no bytes, cudaMalloc gives NULL, which here means a failure. */
    if (!__builtin_mul_overflow(max_i64(count, 1), element_size ? element_size : 1, &bytes)) {
        if (gpu || is_pinned)
            memory = gpu_alloc(gpu, bytes);
        else if (posix_memalign(&memory, ALIGNMENT, bytes))
            memory = NULL;
    }
    if (!memory) {
        error_set(error_with(scope->error, RB_ERROR_OUT_OF_MEMORY),
                  "out of %s memory: %.4g GB more was needed", gpu ? "GPU" : "host",
                  (double)count * (double)element_size / 1e9);
        return NULL;
    }
    if (!scope_defer(scope, gpu ? gpu_free : is_pinned ? gpu_free_pinned : free, memory))
        return NULL;
    scope->newest->gpu = gpu;
    scope->newest->bytes = bytes;
    return memory;
}

void *scope_alloc(struct scope *scope, struct gpu *gpu, int64_t count, size_t element_size)
{
    return allocate(scope, gpu, false, count, element_size);
}

void *scope_alloc_pinned(struct scope *scope, int64_t count, size_t element_size)
{
    return allocate(scope, HOST, true, count, element_size);
}

void *scope_alloc_zeroed(struct scope *scope, struct gpu *gpu, int64_t count, size_t element_size)
{
    void *memory = scope_alloc(scope, gpu, count, element_size);
    if (memory)
        memory_set(gpu, memory, 0, (size_t)count * element_size);
    return memory;
}

void *scope_new(struct scope *scope, size_t size)
{
    return scope_alloc_zeroed(scope, HOST, 1, size);
}

void *scope_copy(struct scope *scope, struct gpu *gpu, const void *host, int64_t count,
                 size_t element_size)
{
    void *copy = scope_alloc(scope, gpu, count, element_size);
    if (copy)
        memory_write(gpu, copy, host, (size_t)count * element_size);
    return copy;
}

size_t scope_gpu_bytes(const struct scope *scope)
{
    size_t bytes = 0;
    for (const struct scope_entry *entry = scope->newest; entry; entry = entry->older)
        bytes += entry->gpu ? entry->bytes : 0;
    return bytes;
}

void scope_close(struct scope *scope)
{
    while (scope->newest) {
        struct scope_entry *entry = scope->newest;
        scope->newest = entry->older;
        entry->release(entry->object);
        if (entry->gpu)
            entry->gpu->freed_bytes += entry->bytes;
        free(entry);
    }
}

void memory_copy(struct gpu *gpu, void *target, const void *source, size_t bytes)
{
    if (bytes == 0 || target == source)
        return;
    if (gpu)
        gpu_copy(gpu, STREAM_COMPUTE, target, source, bytes);
    else
        memcpy(target, source, bytes);
}

static void copy_and_wait(struct gpu *gpu, void *target, const void *source, size_t bytes)
{
    memory_copy(gpu, target, source, bytes);
    if (gpu)
        gpu_synchronize(gpu, STREAM_COMPUTE);
}

void memory_write(struct gpu *gpu, void *target, const void *host, size_t bytes)
{
    copy_and_wait(gpu, target, host, bytes);
}

void memory_read(struct gpu *gpu, void *host, const void *source, size_t bytes)
{
    copy_and_wait(gpu, host, source, bytes);
}

void memory_set(struct gpu *gpu, void *target, int byte, size_t bytes)
{
    if (gpu)
        gpu_set(gpu, target, byte, bytes);
    else
        memset(target, byte, bytes);
}

void *memory_guard(struct gpu *gpu, void *block, size_t bytes, size_t guard_bytes, int byte)
{
    if (!block)
        return NULL;
    char *array = (char *)block + guard_bytes;
    memory_set(gpu, block, byte, guard_bytes);
    memory_set(gpu, array + bytes, byte, guard_bytes);
    return array;
}

double memory_number(struct gpu *gpu, enum dtype dtype, const void *source)
{
    union number number = {0};
    memory_read(gpu, &number, source, dtype_size(dtype));
    return dtype_load(dtype, &number, 0);
}
