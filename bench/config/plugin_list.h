/* The plug-ins that a config and the command line name. */
#pragma once

#include "bench/config/yaml_item.h"
#include "bench/text/tree.h"

/* `listed` is the value of `plugins`, or NULL. `given` are the values of --plugin. */
int plugin_list_load(const struct yaml_item *listed, const char *const *given, int given_count,
                     struct error *error);

/* Adds `plugins` to a map, if any are loaded: paths, or each with its hash. */
void plugin_list_write(struct branch map, bool with_hashes);
