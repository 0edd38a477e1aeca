/* Paths as users write them: relative to a folder, with ~, or as a pattern. */
#pragma once

#include "bench/config/pool.h"

struct path_list {
    const char **paths;
    size_t count;
};

const char *path_base(const char *path);
const char *path_folder(struct scope *pool, const char *path);

/* The files that `text` names, absolute and sorted. A file of that very name comes before a
 * pattern. An empty list is no error. */
int path_find_sources(struct scope *pool, const char *folder, const char *text,
                      struct path_list *found, struct error *error);

/* The absolute path of a file that can be written, or NULL. */
const char *path_find_target(struct scope *pool, const char *folder, const char *text,
                             struct error *error);

/* With ~ expanded, or else behind `folder` unless it is absolute. */
const char *path_expand(struct scope *pool, const char *folder, const char *text);

bool path_is_pattern(const char *text);
