/* A case in a few words, for people. */
#pragma once

#include "bench/config/plan.h"

enum { LABEL_SIZE = 512 };

/* Its benchmark, its variant, its size and what else is not at its default. Returns `text`. */
const char *label_case(const struct plan_case *planned, int job_ranks, char text[LABEL_SIZE]);

/* Whether a setting is worth a mention. `defaults` are from settings_init. */
bool label_mentions(const struct setting *setting, const struct settings *defaults);
