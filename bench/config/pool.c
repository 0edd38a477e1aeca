#include "bench/config/pool.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"

void *pool_own(struct scope *pool, void *memory)
{
    return must(scope_defer(pool, free, must(memory)));
}

void *pool_zeroed(struct scope *pool, size_t count, size_t size)
{
    return pool_own(pool, calloc(count ? count : 1, size));
}

char *pool_printf(struct scope *pool, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return pool_own(pool, length < 0 ? NULL : text);
}

void *pool_grow(struct scope *pool, void *array, size_t count, size_t size)
{
    const bool is_full = (count & (count - 1)) == 0; /* capacities are powers of two */
    if (!is_full)
        return array;
    void *larger = pool_zeroed(pool, 2 * count, size);
    return count ? memcpy(larger, array, count * size) : larger;
}

struct map {
    void *root;
};

struct map_entry {
    const char *key;
    const void *value;
    char storage[];
};

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

static void map_release(void *map)
{
    tdestroy(((struct map *)map)->root, free);
}

struct map *map_new(struct scope *pool)
{
    return must(scope_defer(pool, map_release, pool_zeroed(pool, 1, sizeof(struct map))));
}

const void **map_slot(struct map *map, const char *key)
{
    const size_t size = strlen(key) + 1;
    struct map_entry *fresh = must(calloc(1, sizeof *fresh + size));
    fresh->key = memcpy(fresh->storage, key, size);
    struct map_entry *entry = *(struct map_entry **)must(tsearch(fresh, &map->root, compare_keys));
    if (entry != fresh)
        free(fresh);
    return &entry->value;
}
