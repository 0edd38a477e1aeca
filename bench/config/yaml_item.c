/* Built from libyaml's events, because its own loader has no limits and does not merge. */
#include "bench/config/yaml_item.h"

#include <ctype.h>
#include <string.h>

#include "bench/config/bounds.h"
#include "bench/config/syntax.h"
#include "bench/config/words.h"
#include "bench/exit.h"

struct builder {
    struct scope *pool;
    const struct source *source;
    const char *text;
    size_t length;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t previous_end; /* of the event before, if that was plain text */
    struct map *anchors;
    size_t weight; /* of all so far */
    struct error *error;
};

const char *yaml_item_place(struct scope *pool, const struct yaml_item *yaml)
{
    const struct source *source = yaml->source;
    return source->has_lines ? pool_printf(pool, "%s:%zu", source->name, yaml->line) : source->name;
}

int yaml_item_blame(const struct yaml_item *yaml, const char *key, struct error *error)
{
    /* A list whose dashes are typographic is a mapping, with the dash in its first key. */
    word_name_lookalike(yaml->kind == ITEM_MAP && yaml->count ? yaml->items[0]->text : yaml->text,
                        error);
    if (key)
        error_prefix(error, "%s: ", key);
    if (yaml->source->has_lines)
        return error_prefix(error, "%s:%zu: ", yaml->source->name, yaml->line);
    return error_prefix(error, "%s: ", yaml->source->name);
}

struct yaml_item *yaml_item_text(struct scope *pool, const struct source *source, size_t line,
                                 const char *text, size_t length)
{
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    struct yaml_item *yaml = pool_zeroed(pool, 1, sizeof *yaml + length + 1);
    *yaml = (struct yaml_item){.kind = length ? ITEM_TEXT : ITEM_NULL,
                               .source = source,
                               .line = line,
                               .text = memcpy(yaml + 1, text, length),
                               .weight = 1 + length / BYTES_PER_ITEM};
    return yaml;
}

static size_t index_of_key(const struct yaml_item *map, const char *key)
{
    size_t i = 0;
    while (i < map->count && !word_equal(map->items[i]->text, key))
        i += 2;
    return i;
}

const struct yaml_item *yaml_item_get(const struct yaml_item *map, const char *key)
{
    const size_t i = map ? index_of_key(map, key) : 0;
    return map && i < map->count ? map->items[i + 1] : NULL;
}

const struct yaml_item *yaml_item_key(const struct yaml_item *map, const char *key)
{
    const size_t i = map ? index_of_key(map, key) : 0;
    return map && i < map->count ? map->items[i] : NULL;
}

static int blame_line(struct builder *builder, size_t line)
{
    return yaml_item_blame(&(struct yaml_item){.source = builder->source, .line = line, .text = ""},
                           NULL, builder->error);
}

#define refuse_here(builder, ...)                                                                  \
    (error_set((builder)->error, __VA_ARGS__),                                                     \
     blame_line(builder, (builder)->event.start_mark.line + 1))

static bool is_plain_text(const yaml_event_t *event)
{
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static int advance(struct builder *builder)
{
    builder->previous_end = is_plain_text(&builder->event) ? builder->event.end_mark.index : 0;
    yaml_event_delete(&builder->event);
    if (yaml_parser_parse(&builder->parser, &builder->event))
        return 0;
    return blame_line(
        builder, syntax_explain(&builder->parser, builder->text, builder->length, builder->error));
}

static int add_weight(struct builder *builder, size_t weight)
{
    builder->weight += weight;
    if (builder->weight <= MAX_ITEMS)
        return 0;
    return refuse_here(builder,
                       "with its aliases written out, the config passes the limit of %d items",
                       MAX_ITEMS);
}

static int add_pair(struct builder *builder, struct yaml_item *map, const struct yaml_item *key,
                    const struct yaml_item *value)
{
    if (map->count / 2 == MAX_KEYS)
        return yaml_item_refuse(key, NULL, builder->error, "a mapping passes the limit of %d keys",
                                MAX_KEYS);
    POOL_APPEND(builder->pool, map->items, map->count, key);
    POOL_APPEND(builder->pool, map->items, map->count, value);
    return 0;
}

/* A map's own keys stand, and so do those of an earlier merge. */
static int merge(struct builder *builder, struct yaml_item *map, const struct yaml_item *from)
{
    if (from->kind != ITEM_MAP && from->kind != ITEM_LIST)
        return yaml_item_refuse(from, "<<", builder->error, "takes a mapping, as in <<: *name");
    for (size_t i = 0; from->kind == ITEM_LIST && i < from->count; i++)
        if (merge(builder, map, from->items[i]))
            return -1;
    for (size_t i = 0; from->kind == ITEM_MAP && i < from->count; i += 2)
        if (!yaml_item_get(map, from->items[i]->text) &&
            add_pair(builder, map, from->items[i], from->items[i + 1]))
            return -1;
    return 0;
}

/* Makes a map of the keys and values as they were written. */
static int settle_keys(struct builder *builder, struct yaml_item *map)
{
    const struct yaml_item written = *map;
    map->items = NULL;
    map->count = 0;
    for (size_t i = 0; i < written.count; i += 2) {
        const struct yaml_item *key = written.items[i];
        if (key->kind != ITEM_TEXT)
            return yaml_item_refuse(key, NULL, builder->error, "a key must be a word");
        const size_t earlier = index_of_key(map, key->text);
        if (earlier < map->count)
            return yaml_item_refuse(
                key, key->text, builder->error,
                "the key is repeated, after line %zu; for several values write a list",
                map->items[earlier]->line);
        if (strcmp(key->text, "<<") != 0 && add_pair(builder, map, key, written.items[i + 1]))
            return -1;
    }
    for (size_t i = 0; i < written.count; i += 2)
        if (strcmp(written.items[i]->text, "<<") == 0 && merge(builder, map, written.items[i + 1]))
            return -1;
    return 0;
}

static const struct yaml_item *build_item(struct builder *builder, int depth);

static int build_items(struct builder *builder, struct yaml_item *yaml, int depth)
{
    if (depth == MAX_NESTING)
        return refuse_here(builder, "nesting passes the limit of %d levels", MAX_NESTING);
    yaml->kind = builder->event.type == YAML_MAPPING_START_EVENT ? ITEM_MAP : ITEM_LIST;
    while (advance(builder) == 0) {
        if (builder->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (builder->event.type == YAML_MAPPING_END_EVENT)
            return settle_keys(builder, yaml);
        const struct yaml_item *item = build_item(builder, depth + 1);
        if (!item)
            break;
        POOL_APPEND(builder->pool, yaml->items, yaml->count, item);
        yaml->weight += item->weight;
        yaml->holds_anchor |= item->holds_anchor;
    }
    return -1;
}

static int finish_text(struct builder *builder, struct yaml_item *yaml)
{
    const yaml_event_t *event = &builder->event;
    if (strlen((const char *)event->data.scalar.value) != event->data.scalar.length)
        return refuse_here(builder, "text cannot hold a zero byte");
    if (is_plain_text(event)) {
        yaml->after_comma = builder->previous_end + 1 == event->start_mark.index;
        if (strcmp(yaml->text, "~") == 0 || word_equal(yaml->text, "null"))
            yaml->kind = ITEM_NULL;
    }
    return 0;
}

static const struct yaml_item *follow_alias(struct builder *builder)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    const struct yaml_item *yaml = *map_slot(builder->anchors, name);
    if (!yaml)
        refuse_here(builder, "no anchor &%.80s stands before this alias; " QUOTE_PATTERN_ADVICE,
                    name);
    return !yaml || add_weight(builder, yaml->weight) ? NULL : yaml;
}

static const struct yaml_item *build_item(struct builder *builder, int depth)
{
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(builder);
    const bool is_text = event->type == YAML_SCALAR_EVENT;
    const yaml_char_t *name = is_text ? event->data.scalar.anchor
                              : event->type == YAML_MAPPING_START_EVENT
                                  ? event->data.mapping_start.anchor
                                  : event->data.sequence_start.anchor;
    const void **anchor = name ? map_slot(builder->anchors, (const char *)name) : NULL;
    struct yaml_item *yaml =
        yaml_item_text(builder->pool, builder->source, event->start_mark.line + 1,
                       is_text ? (const char *)event->data.scalar.value : "",
                       is_text ? event->data.scalar.length : 0);
    if (add_weight(builder, yaml->weight) ||
        (is_text ? finish_text(builder, yaml) : build_items(builder, yaml, depth)))
        return NULL;
    if (anchor) { /* only now, so that an item cannot hold itself */
        yaml->holds_anchor = true;
        *anchor = yaml;
    }
    return yaml;
}

static const struct yaml_item *build_document(struct builder *builder)
{
    const struct yaml_item *root = yaml_item_text(builder->pool, builder->source, 1, "", 0);
    while (advance(builder) == 0) {
        if (builder->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const struct yaml_item *document = advance(builder) ? NULL : build_item(builder, 0);
        if (!document)
            break;
        if (root->kind == ITEM_NULL) {
            root = document;
        } else if (document->kind != ITEM_NULL) {
            yaml_item_refuse(document, NULL, builder->error,
                             "a second document starts; drop the ---");
            break;
        }
    }
    return NULL;
}

const struct yaml_item *yaml_item_parse(struct scope *pool, const struct source *source,
                                        const char *text, size_t length, struct error *error)
{
    struct builder builder = {pool, source, text, length, .anchors = map_new(pool), .error = error};
    must(yaml_parser_initialize(&builder.parser) ? &builder : NULL);
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, length);
    const struct yaml_item *root = build_document(&builder);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return root;
}
