#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "bench/text/csv.h"
#include "bench/text/csv_reader.h"

#include <cmocka.h>

static const char *const TEXTS[] = {"",     "plain", "a,b",  "\"", "say \"x\"",  "two\nlines",
                                    "=1+1", "'",     "'\"'", "é",  "\"\",\"\"'", ""};

static char *written_row(size_t *size)
{
    char *text = NULL;
    struct csv_row row = {open_memstream(&text, size)};
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        csv_text(&row, TEXTS[i]);
    csv_end(&row);
    fclose(row.file);
    return text;
}

static void texts_come_back_as_they_were(void **state)
{
    (void)state;
    size_t size = 0;
    char *text = written_row(&size);
    struct csv_reader reader = {fmemopen(text, size, "r")};
    assert_int_equal(csv_read(&reader), CSV_ROW);
    assert_int_equal(reader.cell_count, COUNT_OF(TEXTS));
    for (int i = 0; i < reader.cell_count; i++)
        assert_string_equal(csv_cell(&reader, i), TEXTS[i]);
    assert_int_equal(reader.line, 2);
    assert_int_equal(csv_find(&reader, "a,b"), 2);
    assert_int_equal(csv_read(&reader), CSV_END);
    fclose(reader.file);
    csv_free(&reader);
    free(text);
}

static void a_row_cut_at_any_byte_is_torn(void **state)
{
    (void)state;
    size_t size = 0;
    char *text = written_row(&size);
    for (size_t kept = 1; kept < size; kept++) {
        struct csv_reader reader = {fmemopen(text, kept, "r")};
        assert_int_equal(csv_read(&reader), CSV_TORN);
        fclose(reader.file);
        csv_free(&reader);
    }
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(texts_come_back_as_they_were),
        cmocka_unit_test(a_row_cut_at_any_byte_is_torn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
