#include "bench/config/keys.h"

#include <ctype.h>
#include <string.h>

#include "bench/config/settings.h"
#include "bench/config/words.h"

static const char *const NO_PARAMETERS[] = {"name",       "workload",  "variant",
                                            OMISSION_KEY, PAIRING_KEY, NULL};

struct names {
    const char **list; /* ends with NULL */
    size_t count;
};

static void add_name(struct scope *pool, struct names *names, const char *name)
{
    if (word_find(names->list, name) >= 0)
        return;
    if (names->count == 0)
        POOL_APPEND(pool, names->list, names->count, NULL);
    names->list[names->count - 1] = name;
    POOL_APPEND(pool, names->list, names->count, NULL);
}

static const char *const *key_names(struct scope *pool, const struct workload *const *among)
{
    struct names names = {0};
    for (const char *const *key = NO_PARAMETERS; *key; key++)
        add_name(pool, &names, *key);
    for (; *among; among++)
        for (const struct param *param = (*among)->params; param->name; param++)
            add_name(pool, &names, param->name);
    for (const struct param *param = common_params; param->name; param++)
        add_name(pool, &names, param->name);
    return names.list;
}

static const struct workload *first_with_param(const struct workload *const *among, const char *key)
{
    while (*among && !workload_param(*among, key))
        among++;
    return *among;
}

static int check_key(struct axis_reader *reader, const struct yaml_item *key,
                     const struct workload *const *among)
{
    if (word_find(NO_PARAMETERS, key->text) >= 0 || first_with_param(among, key->text))
        return 0;
    const struct workload *other = first_with_param(workloads, key->text);
    if (other)
        return yaml_item_refuse(key, key->text, reader->error,
                                "%s has no such key, though %s has; see 'rankbench list %s'",
                                among[0]->name, other->name, among[0]->name);
    if (key->after_comma && isdigit((unsigned char)key->text[0]))
        return yaml_item_refuse(
            key, NULL, reader->error,
            "the comma before '%.80s' ends a value: write 1000 for 1,000, 0.5 for "
            "0,5, and a list in [ ]",
            key->text);
    word_refuse(key_names(reader->pool, among), key->text, "a key", reader->error);
    return yaml_item_blame(key, NULL, reader->error);
}

int keys_check_parameter(struct axis_reader *reader, const struct yaml_item *name,
                         const struct workload *const *among)
{
    if (first_with_param(among, name->text))
        return 0;
    if (word_find(NO_PARAMETERS, name->text) >= 0)
        return error_set(reader->error, "does not take %s; write a benchmark for each", name->text);
    if (first_with_param(workloads, name->text))
        return error_set(reader->error, "%s has no key %s; see 'rankbench list %s'", among[0]->name,
                         name->text, among[0]->name);
    return word_refuse(key_names(reader->pool, among), name->text, "a key", reader->error);
}

int keys_check_own(struct axis_reader *reader, const struct yaml_item *map,
                   const struct workload *const *chosen)
{
    for (size_t i = 0; i < map->count; i += 2)
        if (check_key(reader, map->items[i], chosen))
            return -1;
    return 0;
}

/* The fixed words of a key in one workload; NULL if it has no such key, or takes numbers. */
static const char *const *words_of(struct scope *pool, const struct workload *workload,
                                   const char *key)
{
    if (word_equal(key, "variant"))
        return variant_names(pool, workload);
    const struct param *param = workload_param(workload, key);
    return param && (param->type == PARAM_WORD || param->type == PARAM_SOURCE) ? param->words
                                                                               : NULL;
}

/* NULL if one of the workloads also takes a file for the key. */
static const char *const *all_words_of(struct scope *pool, const struct workload *const *among,
                                       const char *key)
{
    struct names names = {0};
    for (; *among; among++) {
        const struct param *param = workload_param(*among, key);
        if (param && param->type == PARAM_SOURCE)
            return NULL;
        for (const char *const *word = words_of(pool, *among, key); word && *word; word++)
            add_name(pool, &names, *word);
    }
    return names.list;
}

bool keys_have_word(struct scope *pool, const struct workload *const *among, const char *key,
                    const char *text)
{
    struct scope scratch = {.error = pool->error};
    while (*among && word_find(words_of(&scratch, *among, key), text) < 0)
        among++;
    scope_close(&scratch);
    return *among;
}

static int check_words(struct axis_reader *reader, const char *key, const char *const *words,
                       const struct items *items)
{
    for (size_t i = 0; i < items->count; i++)
        if (word_find(words, items->list[i]->text) < 0) {
            word_refuse(words, items->list[i]->text, "one of its values", reader->error);
            return yaml_item_blame(items->list[i], key, reader->error);
        }
    return 0;
}

/* Limits differ between workloads, so one that takes the values is enough. */
static int check_numbers(struct axis_reader *reader, const char *key, const struct items *items)
{
    struct error first = {0};
    for (const struct workload *const *workload = workloads; *workload; workload++) {
        const struct param *param = workload_param(*workload, key);
        struct error error = {0};
        struct scope scratch = {.error = &error};
        struct axis_reader trial = {&scratch, .only_checks = true, .error = &error};
        const bool fits = param && axis_read(&trial, param, items, &(struct axis){0}) == 0;
        scope_close(&scratch);
        if (fits)
            return 0;
        if (!error_status(&first))
            first = error;
    }
    *reader->error = first;
    return -1;
}

int keys_check_shared(struct axis_reader *reader, const struct yaml_item *map)
{
    for (size_t i = 0; map && i < map->count; i += 2)
        if (check_key(reader, map->items[i], workloads))
            return -1;
    for (size_t i = 0; map && i < map->count; i += 2) {
        const char *key = map->items[i]->text;
        if (word_equal(key, "name") || word_equal(key, OMISSION_KEY))
            return yaml_item_refuse(map->items[i], key, reader->error, "belongs in a benchmark");
        if (word_equal(key, PAIRING_KEY)) /* its values are keys: see pairs_check_names */
            continue;
        const char *const *words = word_equal(key, "workload")
                                       ? workload_names(reader->pool)
                                       : all_words_of(reader->pool, workloads, key);
        struct items items;
        if (items_read(reader, map->items[i + 1], key, &items) ||
            (words ? check_words(reader, key, words, &items) : check_numbers(reader, key, &items)))
            return -1;
    }
    return 0;
}
