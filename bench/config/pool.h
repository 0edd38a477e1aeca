/* Small host objects that live until their scope closes. Running out of memory ends the process. */
#pragma once

#include "kernels/core/scope.h"

/* Takes over memory from malloc. */
void *pool_own(struct scope *pool, void *memory);

void *pool_zeroed(struct scope *pool, size_t count, size_t size);
char *pool_printf(struct scope *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* An array that began as NULL and has `count` elements, with room for one more. */
void *pool_grow(struct scope *pool, void *array, size_t count, size_t size);
#define POOL_APPEND(pool, array, count, element)                                                   \
    ((array) = pool_grow(pool, array, count, sizeof(__typeof__(*(array)))),                        \
     (array)[(count)++] = (element))

/* A map from text to a pointer. */
struct map *map_new(struct scope *pool);

/* Where the key's value is kept; that is NULL for a new key. The key is copied. */
const void **map_slot(struct map *map, const char *key);
