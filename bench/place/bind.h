/* Puts this process, its memory and its OpenMP threads on a seat. */
#pragma once

#include "bench/place/node.h"

/* Notes in `place` the number of threads, and what the system refused. */
void seat_bind(const struct node *node, const struct seat *seat, struct rank_place *place);
