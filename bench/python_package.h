/* Where the Python package `rankbench` is, for the tools and for plug-ins in Python. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define PYTHON_PACKAGE_IS_MISSING                                                                  \
    "the Python package that `make install` puts in ../share/rankbench, seen from this program, "  \
    "and it is not there"

struct python_package {
    char binary[PATH_MAX];     /* this program */
    char folder[PATH_MAX];     /* for Python's path */
    char own_python[PATH_MAX]; /* that `make setup` has given the tools' packages; or empty */
};

/* Looks in an installed tree, then in the source tree. */
bool python_package_find(struct python_package *package);

/* The Python that RANKBENCH_PYTHON names, or else `usual`. */
const char *python_chosen(const char *usual);
