/* Checks what a plug-in declares, and adds it to `workloads`. */
#pragma once

#include "bench/config/pool.h"
#include "kernels/lib/plugin/plugin.h"

/* `pool` must last as long as the process. With a `label`, each variant is named LABEL.NAME. */
int declare_plugin(struct scope *pool, const struct rb_plugin_entry *entry, const char *file_name,
                   const char *label, struct error *error);
