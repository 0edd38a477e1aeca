/* Built from libyaml's events, because its own loader has no limits and does not merge. */
#include "bench/config/outline.h"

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

const char *outline_place(struct scope *pool, const struct node *node)
{
    return pool_printf(pool, "%s:%zu", node->source->name, node->line);
}

int outline_blame(const struct node *node, const char *key, struct error *error)
{
    if (key)
        error_prefix(error, "%s: ", key);
    if (node->source->has_lines)
        return error_prefix(error, "%s:%zu: ", node->source->name, node->line);
    return error_prefix(error, "%s: ", node->source->name);
}

struct node *outline_text(struct scope *pool, const struct source *source, size_t line,
                          const char *text, size_t length)
{
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    struct node *node = pool_zeroed(pool, 1, sizeof *node + length + 1);
    *node = (struct node){.kind = length ? NODE_TEXT : NODE_NULL,
                          .source = source,
                          .line = line,
                          .text = memcpy(node + 1, text, length),
                          .weight = 1 + length / BYTES_PER_NODE};
    return node;
}

static size_t index_of_key(const struct node *map, const char *key)
{
    size_t i = 0;
    while (i < map->count && !word_equal(map->items[i]->text, key))
        i += 2;
    return i;
}

const struct node *outline_get(const struct node *map, const char *key)
{
    const size_t i = map ? index_of_key(map, key) : 0;
    return map && i < map->count ? map->items[i + 1] : NULL;
}

static int blame_line(struct builder *builder, size_t line)
{
    return outline_blame(&(struct node){.source = builder->source, .line = line}, NULL,
                         builder->error);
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
    if (builder->weight <= LIMIT_NODES)
        return 0;
    return refuse_here(builder,
                       "with its aliases written out, the config passes the limit of %d items",
                       LIMIT_NODES);
}

static int add_pair(struct builder *builder, struct node *map, const struct node *key,
                    const struct node *value)
{
    if (map->count / 2 == LIMIT_KEYS)
        return outline_refuse(key, NULL, builder->error, "a mapping passes the limit of %d keys",
                              LIMIT_KEYS);
    POOL_APPEND(builder->pool, map->items, map->count, key);
    POOL_APPEND(builder->pool, map->items, map->count, value);
    return 0;
}

/* A map's own keys stand, and so do those of an earlier merge. */
static int merge(struct builder *builder, struct node *map, const struct node *from)
{
    if (from->kind != NODE_MAP && from->kind != NODE_LIST)
        return outline_refuse(from, "<<", builder->error, "takes a mapping, as in <<: *name");
    for (size_t i = 0; from->kind == NODE_LIST && i < from->count; i++)
        if (merge(builder, map, from->items[i]))
            return -1;
    for (size_t i = 0; from->kind == NODE_MAP && i < from->count; i += 2)
        if (!outline_get(map, from->items[i]->text) &&
            add_pair(builder, map, from->items[i], from->items[i + 1]))
            return -1;
    return 0;
}

/* Makes a map of the keys and values as they were written. */
static int settle_keys(struct builder *builder, struct node *map)
{
    const struct node written = *map;
    map->items = NULL;
    map->count = 0;
    for (size_t i = 0; i < written.count; i += 2) {
        const struct node *key = written.items[i];
        if (key->kind != NODE_TEXT)
            return outline_refuse(key, NULL, builder->error, "a key must be a word");
        const size_t earlier = index_of_key(map, key->text);
        if (earlier < map->count)
            return outline_refuse(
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

static const struct node *build_node(struct builder *builder, int depth);

static int build_items(struct builder *builder, struct node *node, int depth)
{
    if (depth == LIMIT_NESTING)
        return refuse_here(builder, "nesting passes the limit of %d levels", LIMIT_NESTING);
    node->kind = builder->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    while (advance(builder) == 0) {
        if (builder->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (builder->event.type == YAML_MAPPING_END_EVENT)
            return settle_keys(builder, node);
        const struct node *item = build_node(builder, depth + 1);
        if (!item)
            break;
        POOL_APPEND(builder->pool, node->items, node->count, item);
        node->weight += item->weight;
        node->holds_anchor |= item->holds_anchor;
    }
    return -1;
}

static int finish_text(struct builder *builder, struct node *node)
{
    const yaml_event_t *event = &builder->event;
    if (strlen((const char *)event->data.scalar.value) != event->data.scalar.length)
        return refuse_here(builder, "text cannot hold a zero byte");
    if (is_plain_text(event)) {
        node->after_comma = builder->previous_end + 1 == event->start_mark.index;
        if (strcmp(node->text, "~") == 0 || word_equal(node->text, "null"))
            node->kind = NODE_NULL;
    }
    return 0;
}

static const struct node *follow_alias(struct builder *builder)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    const struct node *node = *map_slot(builder->anchors, name);
    if (!node)
        refuse_here(builder, "no anchor &%.80s stands before this alias; " QUOTE_PATTERN_ADVICE,
                    name);
    return !node || add_weight(builder, node->weight) ? NULL : node;
}

static const struct node *build_node(struct builder *builder, int depth)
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
    struct node *node = outline_text(builder->pool, builder->source, event->start_mark.line + 1,
                                     is_text ? (const char *)event->data.scalar.value : "",
                                     is_text ? event->data.scalar.length : 0);
    if (add_weight(builder, node->weight) ||
        (is_text ? finish_text(builder, node) : build_items(builder, node, depth)))
        return NULL;
    if (anchor) { /* only now, so that a node cannot hold itself */
        node->holds_anchor = true;
        *anchor = node;
    }
    return node;
}

static const struct node *build_document(struct builder *builder)
{
    const struct node *root = outline_text(builder->pool, builder->source, 1, "", 0);
    while (advance(builder) == 0) {
        if (builder->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const struct node *document = advance(builder) ? NULL : build_node(builder, 0);
        if (!document)
            break;
        if (root->kind == NODE_NULL) {
            root = document;
        } else if (document->kind != NODE_NULL) {
            outline_refuse(document, NULL, builder->error,
                           "a second document starts; drop the ---");
            break;
        }
    }
    return NULL;
}

const struct node *outline_parse(struct scope *pool, const struct source *source, const char *text,
                                 size_t length, struct error *error)
{
    struct builder builder = {pool, source, text, length, .anchors = map_new(pool), .error = error};
    must(yaml_parser_initialize(&builder.parser) ? &builder : NULL);
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, length);
    const struct node *root = build_document(&builder);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return root;
}
