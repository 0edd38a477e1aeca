#include "bench/text/csv_reader.h"

#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"

/* Gathers lines up to the first that ends outside quotes. */
static enum csv_found read_raw(struct csv_reader *reader)
{
    char *line = NULL;
    size_t capacity = 0;
    bool quoted = false;
    enum csv_found found = CSV_END;
    reader->raw_size = 0;
    while (found == CSV_END || found == CSV_TORN) {
        const ssize_t length = getline(&line, &capacity, reader->file);
        if (length <= 0)
            break;
        reader->line++;
        reader->raw = must(realloc(reader->raw, reader->raw_size + (size_t)length + 1));
        memcpy(reader->raw + reader->raw_size, line, (size_t)length + 1);
        reader->raw_size += (size_t)length;
        for (ssize_t i = 0; i < length; i++)
            quoted ^= line[i] == '"';
        found = !quoted && line[length - 1] == '\n' ? CSV_ROW : CSV_TORN;
    }
    free(line);
    /* A stray quote swallows the rows after it, which must not pass for one torn row. */
    if (found == CSV_TORN && memmem(reader->raw, reader->raw_size, "\r\n", 2))
        return CSV_DAMAGED;
    return found;
}

static void split_cells(struct csv_reader *reader)
{
    char *out = reader->cells = must(realloc(reader->cells, reader->raw_size + 1));
    bool quoted = false, at_start = true;
    reader->cell_count = 1;
    for (const char *in = reader->raw; *in; in++) {
        if (*in == '"' && !(quoted && in[1] == '"')) {
            quoted = !quoted;
        } else if (!quoted && *in == ',') {
            *out++ = '\0';
            reader->cell_count++;
            at_start = true;
        } else if (quoted || (*in != '\r' && *in != '\n')) {
            if (!at_start || *in != '\'')
                *out++ = *in;
            in += *in == '"';
            at_start = false;
        }
    }
    *out = '\0';
}

enum csv_found csv_read(struct csv_reader *reader)
{
    enum csv_found found = read_raw(reader);
    while (found == CSV_ROW && strspn(reader->raw, "\r\n") == reader->raw_size)
        found = read_raw(reader);
    if (found == CSV_ROW)
        split_cells(reader);
    return found;
}

const char *csv_cell(const struct csv_reader *reader, int column)
{
    const char *cell = reader->cells;
    for (int i = 0; i < column; i++)
        cell += strlen(cell) + 1;
    return cell;
}

int csv_find(const struct csv_reader *reader, const char *text)
{
    for (int column = 0; column < reader->cell_count; column++)
        if (strcmp(csv_cell(reader, column), text) == 0)
            return column;
    return -1;
}

void csv_free(struct csv_reader *reader)
{
    free(reader->raw);
    free(reader->cells);
}
