/* Builds, searches and compares libyaml's documents. */
#pragma once

#include <yaml.h>

#include "kernels/core/base.h"

enum { TREE_ROOT = 1 };

struct branch {
    yaml_document_t *document;
    int id; /* libyaml's; 0 is none */
};

/* Starts a document whose root is a mapping. */
struct branch tree_begin(yaml_document_t *document);

/* These add to a mapping under `key`, or to a list if `key` is NULL. A text is always quoted, so
 * that no reader takes a version or a name for a number. */
void tree_text(struct branch parent, const char *key, const char *text);
void tree_count(struct branch parent, const char *key, int64_t count);
struct branch tree_map(struct branch parent, const char *key);
struct branch tree_list(struct branch parent, const char *key);
void tree_copy(struct branch parent, const char *key, struct branch source);

struct branch tree_find(struct branch map, const char *key);

/* -1 unless it is a mapping. */
int tree_pair_count(struct branch map);
const char *tree_pair_key(struct branch map, int index);
struct branch tree_pair_value(struct branch map, int index);
void tree_replace_value(struct branch map, int index, const char *text);

/* -1 unless it is a list. */
int tree_length(struct branch list);
struct branch tree_item(struct branch list, int index);

/* "" unless it is a scalar. */
const char *tree_value(struct branch scalar);

/* `a` must have no cycle. */
bool tree_equal(struct branch a, struct branch b);

/* Whether the file is YAML with a mapping for a root; only then is there a document to delete. */
bool tree_load(yaml_document_t *document, FILE *file);

/* Deletes the document. A failure shows in the file's error flag. */
void tree_dump(yaml_document_t *document, FILE *file);
