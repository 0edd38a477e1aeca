/*
 * The fault that RANKBENCH_FAULT names, as NAME or NAME@RANK, is planted in cases whose seed is 13.
 * The linker sends the harness's calls to the __wrap_ functions of this folder.
 */
#pragma once

#include <stdbool.h>

enum { SLOW_RUN_US = 50000, SLOW_EXCHANGE_US = 20000 };

#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

/* Whether the running case has the fault on any rank, and on this rank. */
bool planted_anywhere(const char *name);
bool planted(const char *name);

/* For NAME@RANK,PEER. Without a peer in the fault, any will do. */
bool planted_towards(const char *name, int peer);

/* In cases.c: counts a timed call, and returns how many the running case has made. */
int count_timed_call(void);
