#include "bench/config/benchmark.h"

#include <string.h>

#include "bench/config/bounds.h"
#include "bench/config/keys.h"
#include "bench/config/pairs.h"
#include "bench/config/plugin_list.h"
#include "bench/config/settings.h"
#include "bench/config/value.h"
#include "bench/config/words.h"

enum layer { LAYER_OVERRIDES, LAYER_OWN, LAYER_DEFAULTS, LAYER_COUNT };

/* Ends with NULL. */
struct workload_set {
    const struct workload **list;
    size_t count;
};

struct entry {
    const struct yaml_item *layers[LAYER_COUNT]; /* the first that speaks of a key decides */
    struct workload_set workloads;
    const char *name; /* NULL if it has none */
    bool omit_if_missing;
};

struct context {
    struct axis_reader reader;
    const struct plan_options *options;
    const char *const *workload_names;
    struct workload_set in_config;
    const char **names; /* of all benchmarks, for --only */
    size_t name_count;
};

static void set_add(struct context *context, struct workload_set *set, int index)
{
    size_t known = 0;
    while (workloads[known])
        known++;
    if (!set->list)
        set->list = pool_zeroed(context->reader.pool, known + 1, sizeof(struct workload *));
    for (size_t i = 0; i < set->count; i++)
        if (set->list[i] == workloads[index])
            return;
    set->list[set->count++] = workloads[index];
}

/* LAYER_COUNT if the config is silent. */
static int layer_of(const struct entry *entry, const char *key)
{
    int layer = 0;
    while (layer < LAYER_COUNT && !yaml_item_get(entry->layers[layer], key))
        layer++;
    return layer;
}

static const struct yaml_item *first_value(const struct entry *entry, const char *key)
{
    const int layer = layer_of(entry, key);
    return layer < LAYER_COUNT ? yaml_item_get(entry->layers[layer], key) : NULL;
}

static int read_workloads(struct context *context, struct entry *entry)
{
    struct axis_reader *reader = &context->reader;
    const struct yaml_item *value = first_value(entry, "workload"), *own = entry->layers[LAYER_OWN];
    if (!value) /* a misspelt key is the likelier cause */
        return keys_check_own(reader, own, workloads)
                   ? -1
                   : yaml_item_refuse(own, "workload", reader->error,
                                      "each benchmark needs one; 'rankbench list' names them");
    struct items items;
    if (items_read(reader, value, "workload", &items))
        return -1;
    for (size_t i = 0; i < items.count; i++) {
        const int index = word_find(context->workload_names, items.list[i]->text);
        if (index < 0) {
            word_refuse(context->workload_names, items.list[i]->text, "a workload", reader->error);
            return yaml_item_blame(items.list[i], "workload", reader->error);
        }
        set_add(context, &entry->workloads, index);
        set_add(context, &context->in_config, index);
    }
    if (keys_check_own(reader, own, entry->workloads.list))
        return -1;
    return pairs_check_names(reader, yaml_item_get(own, PAIRING_KEY), entry->workloads.list);
}

static int read_name(struct entry *entry, struct error *error)
{
    const struct yaml_item *name = yaml_item_get(entry->layers[LAYER_OWN], "name");
    if (name && name->kind != ITEM_TEXT)
        return yaml_item_refuse(name, "name", error,
                                "takes text; quote it if it holds [ ] { } or ': '");
    if (name && strlen(name->text) > MAX_NAME_BYTES)
        return yaml_item_refuse(name, "name", error, "passes the limit of %d bytes",
                                MAX_NAME_BYTES);
    entry->name = name ? name->text : NULL;
    return 0;
}

static int read_omission(struct entry *entry, struct error *error)
{
    static const struct param flag = {OMISSION_KEY, .type = PARAM_FLAG};
    const struct yaml_item *given = yaml_item_get(entry->layers[LAYER_OWN], flag.name);
    struct setting value = {0};
    if (given && value_parse(&flag, given->kind == ITEM_TEXT ? given->text : "", &value, error))
        return yaml_item_blame(given, flag.name, error);
    entry->omit_if_missing = value.count;
    return 0;
}

/* The items but for the words that this workload lacks and one of `others` has. */
static struct items without_foreign(struct scope *pool, const struct items *items, const char *key,
                                    const char *const *own_words,
                                    const struct workload *const *others)
{
    struct items left = {.key = items->key};
    for (size_t i = 0; i < items->count; i++) {
        const char *text = items->list[i]->text;
        if (word_find(own_words, text) >= 0 || !keys_have_word(pool, others, key, text))
            POOL_APPEND(pool, left.list, left.count, items->list[i]);
    }
    return left;
}

/*
 * The values of a key for one workload; none if the config is silent. A list that serves several
 * workloads may hold words for some of them only. If all its words are for others in this config,
 * the next layer decides; but not for `variant`, where that would run what was not asked for.
 */
static int find_items(struct context *context, const struct entry *entry, const char *key,
                      const char *const *words, struct items *items)
{
    struct scope *pool = context->reader.pool;
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        const struct yaml_item *value = yaml_item_get(entry->layers[layer], key);
        if (!value)
            continue;
        if (items_read(&context->reader, value, key, items))
            return -1;
        items->key = yaml_item_key(entry->layers[layer], key);
        if (!words)
            return 0;
        const bool is_own = layer == LAYER_OWN;
        const struct items left =
            without_foreign(pool, items, key, words, is_own ? entry->workloads.list : workloads);
        if (left.count > 0)
            *items = left;
        if (left.count > 0 || strcmp(key, "variant") == 0 ||
            without_foreign(pool, items, key, words, context->in_config.list).count == items->count)
            return 0;
    }
    *items = (struct items){0};
    return 0;
}

static void choose_variant(struct scope *pool, struct benchmark *benchmark,
                           const struct variant *variant, bool named)
{
    for (size_t i = 0; i < benchmark->variant_count; i++)
        if (benchmark->variants[i].variant == variant) {
            benchmark->variants[i].named |= named;
            return;
        }
    const struct chosen_variant chosen = {variant, named};
    POOL_APPEND(pool, benchmark->variants, benchmark->variant_count, chosen);
}

static void choose_all_variants(struct context *context, struct benchmark *benchmark)
{
    const struct workload *workload = benchmark->defaults.workload;
    benchmark->has_all_variants = true;
    for (const struct variant *variant = workload->variants; variant->name; variant++)
        if ((context->options->has_gpu || !((workload->traits | variant->traits) & TRAIT_GPU)) &&
            !variant_why_absent(variant))
            choose_variant(context->reader.pool, benchmark, variant, false);
}

static int read_variants(struct context *context, const struct entry *entry,
                         struct benchmark *benchmark)
{
    struct scope *pool = context->reader.pool;
    const struct workload *workload = benchmark->defaults.workload;
    const char *const *names = variant_names(pool, workload);
    struct items items;
    if (find_items(context, entry, "variant", names, &items))
        return -1;
    if (items.count == 0)
        choose_all_variants(context, benchmark);
    for (size_t i = 0; i < items.count; i++) {
        const int index = word_find(names, items.list[i]->text);
        if (index < 0 && context->reader.only_checks &&
            keys_have_word(pool, workloads, "variant", items.list[i]->text))
            continue; /* --only is the remedy for a shared variant that this workload lacks */
        if (index < 0) {
            word_refuse(names, items.list[i]->text,
                        pool_printf(pool, "a variant of %s", workload->name),
                        context->reader.error);
            return yaml_item_blame(items.list[i], "variant", context->reader.error);
        }
        POOL_APPEND(pool, benchmark->variant_texts, benchmark->variant_text_count, names[index]);
        if (workload->variants[index].name)
            choose_variant(pool, benchmark, &workload->variants[index], true);
        else
            choose_all_variants(context, benchmark);
    }
    return 0;
}

static int refuse_sampling_lists(const struct benchmark *benchmark, struct error *error)
{
    for (int i = 0; i < benchmark->defaults.count; i++) {
        const struct param *param = benchmark->defaults.values[i].param;
        if (param->role == ROLE_SAMPLING && benchmark->axes[i].count > 1 &&
            !benchmark->is_paired[i])
            return yaml_item_refuse(
                benchmark->keys[i], param->name, error,
                "takes one value, since it does not tell cases apart; write a named "
                "benchmark for each, or join it to another list with 'paired'");
    }
    return 0;
}

/* `size` and `bytes` say one thing, so the first layer that gives either decides. */
static int choose_size_key(const struct entry *entry, struct benchmark *benchmark,
                           struct error *error)
{
    struct settings *defaults = &benchmark->defaults;
    const struct setting *bytes = settings_size_in_bytes(defaults);
    if (!bytes || !benchmark->keys[bytes - defaults->values])
        return 0;
    const struct axis *given = &benchmark->axes[bytes - defaults->values];
    if (given->count == 1 && given->values[0].word >= 0) /* `none` */
        return 0;
    const char *key = bytes->param->name;
    const int of_bytes = layer_of(entry, key), of_size = layer_of(entry, "size");
    if (of_bytes == of_size)
        return yaml_item_refuse(benchmark->keys[bytes - defaults->values], key, error,
                                "size is given too; give the size in elements or in bytes");
    const ptrdiff_t overruled =
        (of_bytes < of_size ? setting_find(defaults, "size") : bytes) - defaults->values;
    benchmark->keys[overruled] = NULL;
    benchmark->axes[overruled] = (struct axis){&defaults->values[overruled], 1};
    return 0;
}

static int read_axes(struct context *context, const struct entry *entry,
                     struct benchmark *benchmark)
{
    for (int i = 0; i < benchmark->defaults.count; i++) {
        const struct param *param = benchmark->defaults.values[i].param;
        struct items items;
        if (find_items(context, entry, param->name, param->type == PARAM_WORD ? param->words : NULL,
                       &items))
            return -1;
        benchmark->keys[i] = items.key;
        benchmark->axes[i] = (struct axis){&benchmark->defaults.values[i], 1};
        if (items.count > 0 && axis_read(&context->reader, param, &items, &benchmark->axes[i]))
            return -1;
    }
    if (choose_size_key(entry, benchmark, context->reader.error) ||
        pairs_read(&context->reader, first_value(entry, PAIRING_KEY), benchmark))
        return -1;
    return refuse_sampling_lists(benchmark, context->reader.error);
}

static bool is_wanted(const struct plan_options *options, const char *name)
{
    bool wanted = options->only_count == 0;
    for (int i = 0; i < options->only_count; i++)
        wanted |= word_equal(options->only[i], name);
    return wanted;
}

static int read_benchmark(struct context *context, const struct entry *entry,
                          const struct workload *workload, struct benchmark_list *list)
{
    struct scope *pool = context->reader.pool;
    if (context->name_count == MAX_BENCHMARKS)
        return yaml_item_refuse(entry->layers[LAYER_OWN], "benchmarks", context->reader.error,
                                "with one for each workload, they pass the limit of %d entries",
                                MAX_BENCHMARKS);
    struct benchmark *benchmark = pool_zeroed(pool, 1, sizeof *benchmark);
    benchmark->name = entry->name ? entry->name : workload->name;
    benchmark->origin = yaml_item_place(pool, entry->layers[LAYER_OWN]);
    settings_defaults(&benchmark->defaults, workload);
    POOL_APPEND(pool, context->names, context->name_count, benchmark->name);
    context->reader.only_checks = !is_wanted(context->options, benchmark->name);
    context->reader.may_miss = entry->omit_if_missing && context->options->only_count == 0;
    context->reader.missing = NULL;
    if (read_variants(context, entry, benchmark) || read_axes(context, entry, benchmark))
        return -1;
    benchmark->missing_file = context->reader.missing;
    if (context->reader.only_checks || benchmark->missing_file)
        POOL_APPEND(pool, list->left_out, list->left_out_count, benchmark);
    else
        POOL_APPEND(pool, list->items, list->count, benchmark);
    return 0;
}

static int check_only(struct context *context)
{
    POOL_APPEND(context->reader.pool, context->names, context->name_count, NULL);
    for (int i = 0; i < context->options->only_count; i++) {
        const char *wanted = context->options->only[i], *const *name = context->names;
        while (*name && !word_equal(*name, wanted))
            name++;
        if (!*name) {
            word_refuse(context->names, wanted, "a benchmark of this config",
                        context->reader.error);
            return error_prefix(context->reader.error, "--only: ");
        }
    }
    return 0;
}

static int check_shared(struct axis_reader *reader, const struct yaml_item *map)
{
    if (keys_check_shared(reader, map))
        return -1;
    return pairs_check_names(reader, yaml_item_get(map, PAIRING_KEY), workloads);
}

int benchmarks_read(struct scope *pool, const struct document *document,
                    const struct plan_options *options, struct benchmark_list *list,
                    struct error *error)
{
    struct context context = {{pool, .error = error}, options, workload_names(pool)};
    if (check_shared(&context.reader, document->defaults) ||
        check_shared(&context.reader, document->overrides))
        return -1;
    struct entry *entries = pool_zeroed(pool, document->entry_count, sizeof *entries);
    for (size_t i = 0; i < document->entry_count; i++) {
        entries[i] =
            (struct entry){{document->overrides, document->entries[i], document->defaults}};
        if (read_workloads(&context, &entries[i]) || read_name(&entries[i], error) ||
            read_omission(&entries[i], error))
            return -1;
    }
    for (size_t i = 0; i < document->entry_count; i++)
        for (size_t k = 0; k < entries[i].workloads.count; k++)
            if (read_benchmark(&context, &entries[i], entries[i].workloads.list[k], list))
                return -1;
    if (check_only(&context))
        return -1;
    if (list->count == 0)
        return error_set(error, "%s: there is no %s, and so nothing to run",
                         list->left_out[0]->origin, list->left_out[0]->missing_file);
    return 0;
}

static void add_key(struct branch entry, const char *key, const char *const *texts, size_t count)
{
    if (count == 1)
        tree_text(entry, key, texts[0]);
    if (count < 2)
        return;
    const struct branch list = tree_list(entry, key);
    for (size_t i = 0; i < count; i++)
        tree_text(list, NULL, texts[i]);
}

static void add_benchmark(struct branch entry, const struct benchmark *benchmark)
{
    tree_text(entry, "name", benchmark->name);
    tree_text(entry, "workload", benchmark->defaults.workload->name);
    add_key(entry, "variant", benchmark->variant_texts, benchmark->variant_text_count);
    for (int i = 0; i < benchmark->defaults.count; i++)
        add_key(entry, benchmark->defaults.values[i].param->name, benchmark->axes[i].texts,
                benchmark->axes[i].text_count);
    const char *paired[MAX_SETTINGS];
    size_t count = 0;
    for (int i = 0; i < benchmark->defaults.count; i++)
        if (benchmark->is_paired[i])
            paired[count++] = benchmark->defaults.values[i].param->name;
    add_key(entry, PAIRING_KEY, paired, count);
}

void benchmarks_write(const struct benchmark_list *list, bool pins_plugins, FILE *file)
{
    yaml_document_t document;
    const struct branch root = tree_begin(&document);
    plugin_list_write(root, pins_plugins);
    const struct branch entries = tree_list(root, "benchmarks");
    for (size_t i = 0; i < list->count; i++)
        add_benchmark(tree_map(entries, NULL), list->items[i]);
    tree_dump(&document, file);
}
