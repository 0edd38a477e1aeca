/* The plug-ins of this process. Each is loaded once, adds to `workloads`, and stays. */
#pragma once

#include "bench/checksum.h"
#include "bench/config/pool.h"

struct plugin_file {
    const char *path; /* absolute */
    char hash[CHECKSUM_SIZE];
    const char *label; /* before the names of its variants; or NULL */
    const struct rb_plugin_entry *entry;
};

struct plugin_list {
    const struct plugin_file *files;
    size_t count;
};

/* Loads the files that `text` names from `folder`. With a `hash`, each must have it. `hash` and
 * `label` may be NULL. */
int plugins_load(const char *folder, const char *text, const char *hash, const char *label,
                 struct error *error);

struct plugin_list plugins_loaded(void);
