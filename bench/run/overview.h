/* What a run prints at its end. */
#pragma once

#include "bench/record/record.h"

/* To standard output: a table for each benchmark, the cases that are not ok, and the folder. */
void overview_print(const struct record *record);
