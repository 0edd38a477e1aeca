/* Explains why hwloc does not read a file. */
#pragma once

#include "kernels/core/error.h"

/* Describes the cause and its remedy, and returns -1. */
int topology_file_refuse(const char *path, struct error *error);
