#include "bench/config/plugin_list.h"

#include "bench/plugin/loader.h"

static bool is_text(const struct yaml_item *yaml)
{
    return yaml && yaml->kind == ITEM_TEXT;
}

static int load_item(const struct yaml_item *item, struct error *error)
{
    const bool is_pinned = item->kind == ITEM_MAP;
    const struct yaml_item *file = is_pinned ? yaml_item_get(item, "file") : item;
    const struct yaml_item *hash = is_pinned ? yaml_item_get(item, "hash") : NULL;
    if (!is_text(file) || (is_pinned && (!is_text(hash) || item->count != 4)))
        return yaml_item_refuse(
            item, "plugins", error,
            "an entry is the path of a shared object, or {file: PATH, hash: HASH}");
    if (plugins_load(item->source->folder, file->text, hash ? hash->text : NULL, error))
        return yaml_item_blame(item, NULL, error);
    return 0;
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
        plugins_load(".", given[i], NULL, error);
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
        if (!with_hashes) {
            tree_text(list, NULL, file->path);
            continue;
        }
        const struct branch entry = tree_map(list, NULL);
        tree_text(entry, "file", file->path);
        tree_text(entry, "hash", file->hash);
    }
}
