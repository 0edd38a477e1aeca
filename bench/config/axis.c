#include "bench/config/axis.h"

#include <string.h>

#include "bench/config/bounds.h"
#include "bench/config/paths.h"
#include "bench/config/value.h"
#include "bench/config/words.h"

static int add_items(struct axis_reader *reader, const struct yaml_item *yaml, const char *key,
                     struct items *items)
{
    if (yaml->kind == ITEM_TEXT) {
        POOL_APPEND(reader->pool, items->list, items->count, yaml);
        return 0;
    }
    if (yaml->kind == ITEM_MAP)
        return yaml_item_refuse(yaml, key, reader->error,
                                "takes a value or a list, not a mapping; check the indentation");
    if (yaml->count == 0)
        return yaml_item_refuse(yaml, key, reader->error, "a value is missing");
    for (size_t i = 0; i < yaml->count; i++)
        if (add_items(reader, yaml->items[i], key, items))
            return -1;
    return 0;
}

int items_read(struct axis_reader *reader, const struct yaml_item *yaml, const char *key,
               struct items *items)
{
    *items = (struct items){0};
    return add_items(reader, yaml, key, items);
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* The one number that items parted by bare commas could be: 1,500 as a count, 0,5 as a real. */
static const char *as_one_number(struct scope *pool, const struct param *param,
                                 const struct yaml_item *const *run, size_t length)
{
    enum { MAX_GROUPS = 7 };
    const char *number = run[0]->text;
    if (length < 2 || length > MAX_GROUPS || number[count_digits(number)])
        return NULL;
    if (param->type == PARAM_REAL)
        return length == 2 ? pool_printf(pool, "%s.%s", number, run[1]->text) : NULL;
    if (param->type != PARAM_COUNT || strlen(number) > 3)
        return NULL;
    for (size_t i = 1; i < length; i++) {
        if (count_digits(run[i]->text) != 3 || run[i]->text[3])
            return NULL;
        number = pool_printf(pool, "%s%s", number, run[i]->text);
    }
    return number;
}

static int refuse_ambiguous_commas(struct axis_reader *reader, const struct param *param,
                                   const struct items *items)
{
    for (size_t first = 0, length; first < items->count; first += length) {
        const struct yaml_item *const *run = items->list + first;
        for (length = 1; first + length < items->count && run[length]->after_comma;)
            length++;
        const char *number = as_one_number(reader->pool, param, run, length);
        struct setting value;
        if (number && value_parse(param, number, &value, &(struct error){0}) == 0)
            return yaml_item_refuse(
                run[0], param->name, reader->error,
                "the comma in '%s,%s' is ambiguous: write %s for one number, or "
                "put a space after each comma of a list",
                run[0]->text, run[1]->text, number);
    }
    return 0;
}

static int reserve_values(struct axis_reader *reader, uint64_t count)
{
    if (count > MAX_CASES)
        return error_set(reader->error, "its %llu values pass the limit of %d cases",
                         (unsigned long long)count, MAX_CASES);
    reader->values_read += count;
    if (reader->values_read > MAX_VALUES)
        return error_set(reader->error,
                         "with its ranges written out, the config passes the limit of %d values",
                         MAX_VALUES);
    return 0;
}

static int add_range(struct axis_reader *reader, const struct param *param, const char *text,
                     struct axis *axis)
{
    struct count_range range;
    if (value_parse_range(param, text, &range, reader->error))
        return -1;
    if (reader->only_checks)
        return 0;
    if (reserve_values(reader, range.length))
        return -1;
    struct setting value = {param, .word = -1, .count = range.first};
    for (;; value.count = count_range_next(&range, value.count)) {
        POOL_APPEND(reader->pool, axis->values, axis->count, value);
        if (value.count == range.last)
            return 0;
    }
}

static void add_path(struct axis_reader *reader, const struct param *param, const char *path,
                     struct axis *axis)
{
    const struct setting value = {param, .word = -1, .path = path};
    POOL_APPEND(reader->pool, axis->values, axis->count, value);
    POOL_APPEND(reader->pool, axis->texts, axis->text_count, path);
}

static int report_missing_file(struct axis_reader *reader, const struct param *param,
                               const struct yaml_item *item)
{
    const char *path = path_expand(reader->pool, item->source->folder, item->text);
    const bool is_pattern = path_is_pattern(item->text);
    if (!is_pattern && param->words && !strpbrk(item->text, "./"))
        return word_refuse(param->words, item->text, "a file or a known word", reader->error);
    reader->missing = path;
    if (reader->may_miss && item->source->has_lines) /* not from --set */
        return 0;
    if (is_pattern)
        return error_set(reader->error, "no file matches the pattern %s", path);
    return error_set(reader->error, "there is no file %s%s", path,
                     item->source->has_lines ? "; paths are relative to the config" : "");
}

static int add_files(struct axis_reader *reader, const struct param *param,
                     const struct yaml_item *item, struct axis *axis)
{
    const char *folder = item->source->folder;
    if (param->type == PARAM_TARGET) {
        const char *path = path_find_target(reader->pool, folder, item->text, reader->error);
        if (path)
            add_path(reader, param, path, axis);
        return error_status(reader->error);
    }
    struct path_list found;
    if (path_find_sources(reader->pool, folder, item->text, &found, reader->error) ||
        reserve_values(reader, found.count))
        return -1;
    for (size_t i = 0; i < found.count; i++)
        add_path(reader, param, found.paths[i], axis);
    return found.count ? 0 : report_missing_file(reader, param, item);
}

static int add_item(struct axis_reader *reader, const struct param *param,
                    const struct yaml_item *item, struct axis *axis)
{
    const bool is_word = word_find(param->words, item->text) >= 0;
    if (!is_word && param_takes_files(param))
        return reader->only_checks ? 0 : add_files(reader, param, item, axis);
    if (!is_word && param->type == PARAM_COUNT) {
        POOL_APPEND(reader->pool, axis->texts, axis->text_count, item->text);
        return add_range(reader, param, item->text, axis);
    }
    struct setting value;
    if (value_parse(param, item->text, &value, reader->error))
        return -1;
    char text[SETTING_TEXT_SIZE];
    const char *spelt = pool_printf(reader->pool, "%s", value_format(&value, text));
    POOL_APPEND(reader->pool, axis->values, axis->count, value);
    POOL_APPEND(reader->pool, axis->texts, axis->text_count, spelt);
    return 0;
}

int axis_read(struct axis_reader *reader, const struct param *param, const struct items *items,
              struct axis *axis)
{
    *axis = (struct axis){0};
    if (refuse_ambiguous_commas(reader, param, items))
        return -1;
    for (size_t i = 0; i < items->count; i++)
        if (add_item(reader, param, items->list[i], axis))
            return yaml_item_blame(items->list[i], param->name, reader->error);
    return 0;
}
