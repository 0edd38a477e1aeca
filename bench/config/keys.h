/* Which keys a config may use, and which of their words are meant for which workload. */
#pragma once

#include "bench/config/axis.h"
#include "kernels/workload.h"

#define OMISSION_KEY "omit_if_missing"
#define PAIRING_KEY "paired"

/* Lists of workloads end with NULL. */

/* Refuses a key of a benchmark that none of its workloads has. */
int keys_check_own(struct axis_reader *reader, const struct yaml_item *map,
                   const struct workload *const *chosen);

/* Refuses a name that is no parameter of these workloads. The cause has no place yet. */
int keys_check_parameter(struct axis_reader *reader, const struct yaml_item *name,
                         const struct workload *const *among);

/* For `defaults` and --set: refuses a key, or a value, that no workload at all takes. */
int keys_check_shared(struct axis_reader *reader, const struct yaml_item *map);

/* Whether one of the workloads takes `text` as a fixed word, or as a variant, under this key. */
bool keys_have_word(struct scope *pool, const struct workload *const *among, const char *key,
                    const char *text);
