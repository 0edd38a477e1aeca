#include "bench/text/csv.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void start_cell(struct csv_row *row)
{
    if (row->started)
        fputc(',', row->file);
    row->started = true;
}

void csv_text(struct csv_row *row, const char *text)
{
    start_cell(row);
    /* A spreadsheet would run these as formulas. Readers drop one leading apostrophe. */
    const bool guarded = *text && strchr("=+-@\t\r'", *text);
    const bool quoted = strpbrk(text, ",\";\t\r\n");
    if (quoted)
        fputc('"', row->file);
    if (guarded)
        fputc('\'', row->file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', row->file);
        fputc(*text, row->file);
    }
    if (quoted)
        fputc('"', row->file);
}

void csv_count(struct csv_row *row, int64_t count)
{
    start_cell(row);
    if (count >= 0)
        fprintf(row->file, "%" PRId64, count);
}

void csv_real(struct csv_row *row, double real)
{
    start_cell(row);
    if (isnan(real))
        return;
    char text[32];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            break;
    }
    fputs(text, row->file);
}

void csv_flag(struct csv_row *row, bool flag)
{
    csv_text(row, flag ? "true" : "false");
}

void csv_end(struct csv_row *row)
{
    fputs("\r\n", row->file);
    row->started = false;
}
