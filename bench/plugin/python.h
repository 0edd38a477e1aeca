/* Plug-ins in Python. tools/rankbench/plugin makes them look like those in C. */
#pragma once

#include <rankbench/plugin.h>

#include "kernels/core/error.h"

/* Runs the file, and gives its entry: the same one for the same file. The first call loads the
 * interpreter. NULL after an error. */
const struct rb_plugin_entry *python_open(const char *path, struct error *error);
