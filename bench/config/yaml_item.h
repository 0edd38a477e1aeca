/* YAML as a tree that remembers its lines, with aliases and `<<` resolved and its size bounded. */
#pragma once

#include "bench/config/pool.h"

/* Where text came from. */
struct source {
    const char *name;
    const char *folder; /* that its paths are relative to */
    bool has_lines;     /* it is a file, not an argument */
};

enum yaml_item_kind { ITEM_NULL, ITEM_TEXT, ITEM_LIST, ITEM_MAP };

struct yaml_item {
    enum yaml_item_kind kind;
    const struct source *source;
    size_t line;
    const char *text;               /* without spaces at its ends; "" for the other kinds */
    const struct yaml_item **items; /* of a map: key, value, key, value */
    size_t count;
    size_t weight;     /* its items, with aliases written out */
    bool after_comma;  /* only a comma parts it from the item before, as in [1,500] */
    bool holds_anchor; /* on itself or within */
};

/* NULL on failure. Empty text gives an ITEM_NULL. */
const struct yaml_item *yaml_item_parse(struct scope *pool, const struct source *source,
                                        const char *text, size_t length, struct error *error);

/* Text that is taken as it stands, not as YAML. */
struct yaml_item *yaml_item_text(struct scope *pool, const struct source *source, size_t line,
                                 const char *text, size_t length);

/* The value of a key, or NULL. `map` may be NULL or an ITEM_NULL. */
const struct yaml_item *yaml_item_get(const struct yaml_item *map, const char *key);

/* The key itself, which all mappings that merge it share. */
const struct yaml_item *yaml_item_key(const struct yaml_item *map, const char *key);

/* FILE:LINE, or the name of an argument. */
const char *yaml_item_place(struct scope *pool, const struct yaml_item *yaml);

/* Puts the file and line of `yaml`, and the key if there is one, before the cause. Returns -1. */
int yaml_item_blame(const struct yaml_item *yaml, const char *key, struct error *error);

#define yaml_item_refuse(yaml, key, error, ...)                                                    \
    (error_set(error, __VA_ARGS__), yaml_item_blame(yaml, key, error))
