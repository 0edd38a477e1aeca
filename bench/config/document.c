#include "bench/config/document.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bench/config/bounds.h"
#include "bench/config/paths.h"
#include "bench/config/value.h"
#include "bench/config/words.h"
#include "kernels/lib/param.h"

static const struct source command_line = {"--set", "."};

static const struct yaml_item *read_file(struct scope *pool, const char *path, struct error *error)
{
    FILE *file = fopen(path, "rb");
    if (!file) {
        error_set(error, "%s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = pool_zeroed(pool, MAX_FILE_BYTES + 1, 1);
    const size_t length = fread(text, 1, MAX_FILE_BYTES + 1, file);
    if (ferror(file))
        error_set(error, "%s: %s", path, strerror(errno));
    else if (length > MAX_FILE_BYTES)
        error_set(error, "%s: the file passes the limit of %d MiB for a config", path,
                  MAX_FILE_BYTES >> 20);
    fclose(file);
    struct source *source = pool_zeroed(pool, 1, sizeof *source);
    *source = (struct source){path, path_folder(pool, path), .has_lines = true};
    return error_status(error) ? NULL : yaml_item_parse(pool, source, text, length, error);
}

/* Not YAML, so that a path or a pattern needs only the shell's quotes. */
static const struct yaml_item *split_at_commas(struct scope *pool, const char *text)
{
    struct yaml_item *list = yaml_item_text(pool, &command_line, 0, "", 0);
    list->kind = ITEM_LIST;
    for (const char *start = text;; start++) {
        const size_t length = strcspn(start, ",");
        struct yaml_item *item = yaml_item_text(pool, &command_line, 0, start, length);
        item->after_comma = start != text && *start != ' ';
        POOL_APPEND(pool, list->items, list->count, item);
        start += length;
        if (!*start)
            return list;
    }
}

static struct yaml_item *empty_map(struct scope *pool)
{
    struct yaml_item *map = yaml_item_text(pool, &command_line, 0, "", 0);
    map->kind = ITEM_MAP;
    return map;
}

static int read_overrides(struct scope *pool, const struct plan_options *options,
                          struct document *document, struct error *error)
{
    struct yaml_item *map = empty_map(pool);
    document->overrides = map;
    for (int i = options->set_count - 1; i >= 0; i--) { /* the last of a key stands */
        const char *text = options->sets[i], *equals = strchr(text, '=');
        if (!equals || equals == text)
            return error_set(error, "--set takes KEY=VALUE, not '%s'", text);
        const struct yaml_item *key =
            yaml_item_text(pool, &command_line, 0, text, (size_t)(equals - text));
        const struct yaml_item *value =
            equals[1] == '['
                ? yaml_item_parse(pool, &command_line, equals + 1, strlen(equals + 1), error)
                : split_at_commas(pool, equals + 1);
        if (!value)
            return -1;
        if (!yaml_item_get(map, key->text)) {
            POOL_APPEND(pool, map->items, map->count, key);
            POOL_APPEND(pool, map->items, map->count, value);
        }
    }
    return 0;
}

/* Any other key is a slip, unless it is there to hold anchors. */
static int check_top_keys(const struct yaml_item *root, struct error *error)
{
    const char *const *known = WORDS("plugins", "defaults", "benchmarks", SKIP_UNAVAILABLE_KEY);
    for (size_t i = 0; i < root->count; i += 2) {
        const char *key = root->items[i]->text;
        const bool is_for_anchors = root->items[i + 1]->holds_anchor && !word_nearest(known, key);
        if (word_find(known, key) < 0 && !is_for_anchors) {
            word_refuse(known, key, "a top-level key", error);
            return yaml_item_blame(root->items[i], NULL, error);
        }
    }
    return 0;
}

static int read_entries(const struct yaml_item *root, struct document *document,
                        struct error *error)
{
    const struct yaml_item *list = yaml_item_get(root, "benchmarks");
    if (!list || list->kind != ITEM_LIST || list->count == 0)
        return yaml_item_refuse(
            list ? list : root, "benchmarks", error,
            "a config needs this list, with entries such as '- workload: NAME'");
    if (list->count > MAX_BENCHMARKS)
        return yaml_item_refuse(list, "benchmarks", error,
                                "the list passes the limit of %d entries", MAX_BENCHMARKS);
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->kind != ITEM_MAP)
            return yaml_item_refuse(list->items[i], "benchmarks", error,
                                    "an entry is a mapping, such as '- workload: NAME'");
    if (document->defaults && root->weight + document->defaults->weight * list->count > MAX_ITEMS)
        return yaml_item_refuse(document->defaults, "defaults", error,
                                "written out in each benchmark, they pass the limit of %d items",
                                MAX_ITEMS);
    document->entries = list->items;
    document->entry_count = list->count;
    return 0;
}

static int read_skipping(const struct yaml_item *root, struct document *document,
                         struct error *error)
{
    static const struct param flag = {SKIP_UNAVAILABLE_KEY, .type = PARAM_FLAG};
    const struct yaml_item *given = yaml_item_get(root, flag.name);
    struct setting value = {0};
    if (given && value_parse(&flag, given->text, &value, error))
        return yaml_item_blame(given, flag.name, error);
    document->skip_unavailable = value.count;
    return 0;
}

static const char *name_of(struct scope *pool, const char *path)
{
    char *name = pool_printf(pool, "%s", path_base(path)), *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    return name;
}

/* A result's run.yaml stands for the config that it records. */
static const struct yaml_item *unwrap_result(const struct yaml_item *root,
                                             struct document *document)
{
    if (root->kind != ITEM_MAP || !yaml_item_get(root, "format") ||
        !yaml_item_get(root, "config") || yaml_item_get(root, "benchmarks"))
        return root;
    const struct yaml_item *name = yaml_item_get(root, "name");
    if (name && *path_base(name->text))
        document->name = path_base(name->text);
    return yaml_item_get(root, "config");
}

static int read_config(struct scope *pool, const char *path, struct document *document,
                       struct error *error)
{
    const char *of_result = pool_printf(pool, "%s/run.yaml", path);
    const struct yaml_item *root =
        read_file(pool, access(of_result, F_OK) == 0 ? of_result : path, error);
    if (!root)
        return -1;
    document->name = name_of(pool, path);
    root = unwrap_result(root, document);
    if (root->kind != ITEM_MAP)
        return yaml_item_refuse(root, NULL, error,
                                "%sa config is a mapping with the key 'benchmarks'",
                                root->kind == ITEM_NULL ? "the file is empty; " : "");
    if (check_top_keys(root, error) || read_skipping(root, document, error))
        return -1;
    const struct yaml_item *defaults = yaml_item_get(root, "defaults");
    if (defaults && defaults->kind == ITEM_MAP)
        document->defaults = defaults;
    else if (defaults && defaults->kind != ITEM_NULL)
        return yaml_item_refuse(defaults, "defaults", error,
                                "takes lines of 'key: value', without '-'");
    document->plugins = yaml_item_get(root, "plugins");
    return read_entries(root, document, error);
}

/* One benchmark that says nothing itself, so that --set says all. */
static int add_empty_entry(struct scope *pool, struct document *document, struct error *error)
{
    if (!yaml_item_get(document->overrides, "workload"))
        return error_set(error, "give a config file, or --set workload=NAME");
    const struct yaml_item **entries = pool_zeroed(pool, 1, sizeof(struct yaml_item *));
    entries[0] = empty_map(pool);
    document->entries = entries;
    document->entry_count = 1;
    return 0;
}

int document_read(struct scope *pool, const struct plan_options *options, struct document *document,
                  struct error *error)
{
    *document = (struct document){0};
    if ((options->config_path && read_config(pool, options->config_path, document, error)) ||
        read_overrides(pool, options, document, error))
        return -1;
    return options->config_path ? 0 : add_empty_entry(pool, document, error);
}
