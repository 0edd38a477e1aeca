#include "bench/config/pairs.h"

#include <ctype.h>
#include <string.h>

#include "bench/config/keys.h"
#include "bench/config/paths.h"
#include "bench/config/settings.h"
#include "bench/config/words.h"

static bool turns_pairing_off(const struct items *names)
{
    return names->count == 1 && word_equal(names->list[0]->text, "none");
}

int pairs_check_names(struct axis_reader *reader, const struct yaml_item *names,
                      const struct workload *const *chosen)
{
    struct items items;
    if (!names)
        return 0;
    if (items_read(reader, names, PAIRING_KEY, &items))
        return -1;
    if (turns_pairing_off(&items))
        return 0;
    bool differ = false;
    for (size_t i = 0; i < items.count; i++) {
        if (keys_check_parameter(reader, items.list[i], chosen))
            return yaml_item_blame(items.list[i], PAIRING_KEY, reader->error);
        differ |= !word_equal(items.list[i]->text, items.list[0]->text);
    }
    return differ ? 0
                  : yaml_item_refuse(names, PAIRING_KEY, reader->error,
                                     "takes two keys or more, such as [matrix, rhs], or none");
}

static bool is_named(const struct items *names, const char *key)
{
    bool found = false;
    for (size_t i = 0; i < names->count; i++)
        found |= word_equal(names->list[i]->text, key);
    return found;
}

/* A single file does not: it is more likely a pattern that lacks its other matches. */
static bool serves_every_pair(const struct axis *axis)
{
    return axis->count == 1 && !axis->values->path;
}

static int refuse_lengths(const struct benchmark *benchmark, int first, int other,
                          struct axis_reader *reader)
{
    const size_t count = benchmark->axes[other].count;
    return yaml_item_refuse(
        benchmark->keys[other], benchmark->defaults.values[other].param->name, reader->error,
        "has %zu value%s, but is paired with %s, which has %zu (%s); give "
        "paired lists the same length",
        count, count == 1 ? "" : "s", benchmark->defaults.values[first].param->name,
        benchmark->axes[first].count, yaml_item_place(reader->pool, benchmark->keys[first]));
}

int pairs_read(struct axis_reader *reader, const struct yaml_item *names,
               struct benchmark *benchmark)
{
    struct items items = {0};
    benchmark->pair_count = 1;
    if (names && items_read(reader, names, PAIRING_KEY, &items))
        return -1;
    /* A benchmark that will not run has its ranges and patterns not written out. */
    const bool knows_lengths = !reader->only_checks && !reader->missing;
    int first = -1, lists = 0;
    for (int i = 0; i < benchmark->defaults.count; i++) {
        if (!is_named(&items, benchmark->defaults.values[i].param->name) ||
            serves_every_pair(&benchmark->axes[i]))
            continue;
        benchmark->is_paired[i] = true;
        if (lists++ == 0)
            first = i;
        else if (knows_lengths && benchmark->axes[i].count != benchmark->axes[first].count)
            return refuse_lengths(benchmark, first, i, reader);
    }
    if (lists > 1)
        benchmark->pair_count = benchmark->axes[first].count;
    else if (lists == 1 && knows_lengths)
        benchmark->is_paired[first] = false;
    return 0;
}

/* The files of an axis, by their names up to the first dot. */
static struct map *by_stem(struct scope *pool, const struct axis *axis)
{
    struct map *stems = map_new(pool);
    for (size_t i = 0; i < axis->count; i++)
        if (axis->values[i].path) {
            const char *name = path_base(axis->values[i].path);
            *map_slot(stems, pool_printf(pool, "%.*s", (int)strcspn(name, "."), name)) =
                &axis->values[i];
        }
    return stems;
}

/* The file with the longest stem that begins this file's name and ends at a sign, or NULL. */
static const struct setting *namesake_of(struct scope *pool, struct map *stems, const char *path)
{
    char *name = pool_printf(pool, "%s", path ? path_base(path) : "");
    for (size_t end = strlen(name); end-- > 1;) {
        if (isalnum((unsigned char)name[end]))
            continue;
        name[end] = '\0';
        if (*map_slot(stems, name))
            return *map_slot(stems, name);
    }
    return NULL;
}

/* One name may fit by chance, so the namesake's own partner must be out of place too. */
static struct mismatch mismatch_between(struct scope *pool, const struct axis *lead,
                                        const struct axis *other)
{
    struct map *stems = by_stem(pool, lead);
    for (size_t i = 0; i < lead->count; i++) {
        const char *file = other->values[i].path, *partner = lead->values[i].path;
        const struct setting *namesake = namesake_of(pool, stems, file);
        if (!namesake || !partner || strcmp(namesake->path, partner) == 0)
            continue;
        const struct setting *next =
            namesake_of(pool, stems, other->values[namesake - lead->values].path);
        if (next && next != namesake)
            return (struct mismatch){file, partner, namesake->path};
    }
    return (struct mismatch){0};
}

struct mismatch pairs_find_mismatch(struct scope *pool, const struct benchmark *benchmark)
{
    struct mismatch found = {0};
    for (int i = 0; i < benchmark->defaults.count; i++)
        for (int k = i + 1; benchmark->is_paired[i] && k < benchmark->defaults.count; k++)
            if (benchmark->is_paired[k] && !found.file)
                found = mismatch_between(pool, &benchmark->axes[i], &benchmark->axes[k]);
    return found;
}
