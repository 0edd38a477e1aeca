/* A plug-in's names, texts and parameters, checked and copied into `pool`. */
#pragma once

#include "bench/config/pool.h"
#include "kernels/lib/plugin/plugin.h"

/* A name that configs, CSV files and commands can all hold as it is; else NULL. */
const char *plugin_name(struct scope *pool, const char *text, const char *what,
                        struct error *error);

/* Free text, such as help, as one line of UTF-8. */
const char *plugin_text(struct scope *pool, const char *text);

/* "a, b" as a list that ends with NULL; else NULL. With `known`, each is one of those. */
const char *const *plugin_words(struct scope *pool, const char *text, const char *const *known,
                                const char *what, struct error *error);

/* Gives the workload a table with this row too. Its default is checked. */
int params_append(struct scope *pool, struct workload *workload, struct param param,
                  struct error *error);

/* The same for each that a plug-in declared, if any. Those of ROLE_METHOD are a variant's, and
 * several variants may declare one alike. Returns their names, then NULL. */
const char *const *params_declare(struct scope *pool, struct workload *workload,
                                  const struct rb_param *declared, enum param_role role,
                                  struct error *error);
