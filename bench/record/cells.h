/* One call gives both a column's name in the header and its value in a row. */
#pragma once

#include "bench/text/csv.h"

struct cells {
    struct csv_row row;
    bool header;
    int left;         /* to write in this row */
    unsigned lacking; /* the parameters that get no column, as in struct kept_columns */
};

#define DEFINE_CELL(kind, type)                                                                    \
    static inline void kind(struct cells *cells, const char *name, type value)                     \
    {                                                                                              \
        if (cells->left-- <= 0)                                                                    \
            return;                                                                                \
        if (cells->header)                                                                         \
            csv_text(&cells->row, name);                                                           \
        else                                                                                       \
            csv_##kind(&cells->row, value);                                                        \
    }

DEFINE_CELL(text, const char *)
DEFINE_CELL(count, int64_t)
DEFINE_CELL(real, double)
DEFINE_CELL(flag, bool)
