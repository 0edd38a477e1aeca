/* What a config may hold. Each limit is far above real use, and docs/configs.md states it. */
#pragma once

enum {
    LIMIT_FILE_BYTES = 4 << 20,
    LIMIT_NESTING = 32,
    LIMIT_KEYS = 100,     /* in one mapping */
    LIMIT_NODES = 500000, /* with aliases and defaults written out */
    BYTES_PER_NODE = 16,  /* longer text counts as several nodes */
    LIMIT_NAME_BYTES = 200,
    LIMIT_BENCHMARKS = 10000,
    LIMIT_CASES = 1000000,
    LIMIT_VALUES = 2 * LIMIT_CASES, /* with ranges and patterns written out */
};
