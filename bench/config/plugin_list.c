#include "bench/config/plugin_list.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/exit.h"
#include "bench/plugin/loader.h"

static bool is_text(const struct yaml_item *yaml)
{
    return yaml && yaml->kind == ITEM_TEXT;
}

static int load_item(const struct yaml_item *item, struct error *error)
{
    const bool is_map = item->kind == ITEM_MAP;
    const struct yaml_item *file = is_map ? yaml_item_get(item, "file") : item;
    const struct yaml_item *hash = is_map ? yaml_item_get(item, "hash") : NULL;
    const struct yaml_item *label = is_map ? yaml_item_get(item, "label") : NULL;
    const size_t known_keys = 1 + (size_t)is_text(hash) + (size_t)is_text(label);
    if (!is_text(file) || (is_map && item->count != 2 * known_keys))
        return yaml_item_refuse(item, "plugins", error,
                                "an entry is the path of a shared object or a Python file, or a "
                                "map of `file` and, if you want, `label` and `hash`");
    if (plugins_load(item->source->folder, file->text, hash ? hash->text : NULL,
                     label ? label->text : NULL, error))
        return yaml_item_blame(item, NULL, error);
    return 0;
}

/* FILE or LABEL=FILE. A label has no slash or pattern, and a file that exists keeps its `=`. */
static int load_option(const char *text, struct error *error)
{
    const size_t length = strcspn(text, "=/*?[");
    if (text[length] != '=' || access(text, F_OK) == 0)
        return plugins_load(".", text, NULL, NULL, error);
    char *label = must(strndup(text, length));
    plugins_load(".", text + length + 1, NULL, label, error);
    free(label);
    return error_status(error);
}

int plugin_list_load(const struct yaml_item *listed, const char *const *given, int given_count,
                     struct error *error)
{
    if (listed && listed->kind == ITEM_LIST)
        for (size_t i = 0; i < listed->count && !error_status(error); i++)
            load_item(listed->items[i], error);
    else if (listed && listed->kind != ITEM_NULL)
        load_item(listed, error);
    for (int i = 0; i < given_count && !error_status(error); i++)
        load_option(given[i], error);
    return error_status(error);
}

void plugin_list_write(struct branch map, bool with_hashes)
{
    const struct plugin_list plugins = plugins_loaded();
    if (plugins.count == 0)
        return;
    const struct branch list = tree_list(map, "plugins");
    for (const struct plugin_file *file = plugins.files; file < plugins.files + plugins.count;
         file++) {
        if (!with_hashes && !file->label) {
            tree_text(list, NULL, file->path);
            continue;
        }
        const struct branch entry = tree_map(list, NULL);
        tree_text(entry, "file", file->path);
        if (file->label)
            tree_text(entry, "label", file->label);
        if (with_hashes)
            tree_text(entry, "hash", file->hash);
    }
}
