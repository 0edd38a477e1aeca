/* Seeded matrices, written in any form that the reader takes, come back bit for bit. */
#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

#include "kernels/lib/param.h"
#include "kernels/matrices/files/market.h"
#include "tests/unit/seeded.h"

#define PICK(...) pick(WORDS(__VA_ARGS__))

static struct file_cache cache;
static char path[] = "/tmp/rankbench-market-XXXXXX";

struct sample {
    int64_t rows, columns, listed;
    int mirror; /* the factor of the mirror image */
    bool array, pattern, upper;
    int64_t faulty_entry; /* gets trailing junk; -1 for none */
    /* What writing it gave: */
    int64_t lines, faulty_line;
    double *dense;
    bool *present;
};

static const char *pick(const char *const *words)
{
    int64_t count = 0;
    while (words[count])
        count++;
    return words[draw_below(count)];
}

static void end_line(struct sample *sample, gzFile file)
{
    gzputs(file, PICK("\n", "\r\n", " \t\n", " % 1 2 3\n"));
    for (sample->lines++; draw_below(20) == 0; sample->lines++)
        gzputs(file, PICK("\n", " \r\n", "%\n", "\t% 1 1 1\n"));
}

static void add_cell(const struct sample *sample, int64_t row, int64_t column, double value)
{
    sample->dense[row * sample->columns + column] += value;
    sample->present[row * sample->columns + column] = true;
}

static void write_entry(struct sample *sample, gzFile file, int64_t row, int64_t column)
{
    const double value = sample->pattern ? 1 : random_unit(DTYPE_F64, draw_bits()) * 2000 - 1000;
    gzputs(file, PICK("", "", "  "));
    if (!sample->array)
        gzprintf(file, "%" PRId64 "%s%" PRId64, row + 1, PICK(" ", "\t", "   "), column + 1);
    if (!sample->pattern) {
        char number[64];
        snprintf(number, sizeof number, draw_below(2) ? "\t%.17g" : " %+.18E", value);
        if (strchr(number, 'E') && draw_below(2))
            *strchr(number, 'E') = 'D';
        gzputs(file, number);
    }
    if (sample->faulty_entry-- == 0) {
        gzputs(file, "x");
        sample->faulty_line = sample->lines + 1;
    }
    end_line(sample, file);
    add_cell(sample, row, column, value);
    if (sample->mirror && row != column)
        add_cell(sample, column, row, sample->mirror * value);
}

static void write_array(struct sample *sample, gzFile file)
{
    for (int64_t column = 0; column < sample->columns; column++)
        for (int64_t row = sample->mirror ? column : 0; row < sample->rows; row++)
            if (sample->mirror < 0 && row == column)
                add_cell(sample, row, column, 0);
            else
                write_entry(sample, file, row, column);
}

static void write_coordinates(struct sample *sample, gzFile file)
{
    for (int64_t written = 0; written < sample->listed;) {
        const int64_t row = draw_below(4) ? draw_below(sample->rows) : sample->rows / 2;
        const int64_t column = draw_below(sample->columns);
        if ((sample->mirror && (sample->upper ? row > column : row < column)) ||
            (sample->mirror < 0 && row == column))
            continue;
        write_entry(sample, file, row, column);
        written++;
    }
}

static void write_sample(struct sample *sample, struct scope *scope)
{
    sample->dense = scope_new(scope, (size_t)(sample->rows * sample->columns) * sizeof(double));
    sample->present = scope_new(scope, (size_t)(sample->rows * sample->columns));
    gzFile file = gzopen(path, PICK("wT", "w1"));
    assert_non_null(file);
    gzputs(file, PICK("%%MatrixMarket matrix", "\xef\xbb\xbf%%matrixmarket\tMATRIX"));
    gzprintf(file, " %s %s %s", sample->array ? "array" : "coordinate",
             sample->pattern ? "pattern" : PICK("real", "Double"),
             WORDS("skew-symmetric", "general", "symmetric")[sample->mirror + 1]);
    end_line(sample, file);
    gzprintf(file, "%" PRId64 " %" PRId64, sample->rows, sample->columns);
    if (!sample->array)
        gzprintf(file, " %" PRId64, sample->listed);
    end_line(sample, file);
    (sample->array ? write_array : write_coordinates)(sample, file);
    assert_int_equal(gzclose(file), Z_OK);
}

/* One in 40 spans many blocks, so that several threads share it. */
static struct sample draw_sample(int round)
{
    const bool large = round % 40 == 0;
    struct sample sample = {.faulty_entry = -1, .mirror = (int)draw_below(3) - 1};
    sample.rows = (sample.mirror < 0) + (large ? 520 + draw_below(200) : 1 + draw_below(30));
    sample.columns = sample.mirror ? sample.rows : 1 + draw_below(large ? 600 : 30);
    sample.listed = large ? 150000 : draw_below(200);
    sample.array = draw_below(4) == 0;
    sample.pattern = !sample.array && draw_below(4) == 0;
    sample.upper = draw_below(2);
    omp_set_num_threads(1 + (int)draw_below(3));
    return sample;
}

static void expect_sample(const struct sample *sample, const struct stored_rows *matrix,
                          bool transpose)
{
    assert_int_equal(matrix->shape.rows, transpose ? sample->columns : sample->rows);
    assert_int_equal(matrix->shape.columns, transpose ? sample->rows : sample->columns);
    int64_t at = 0;
    for (int64_t row = 0; row < matrix->shape.rows; row++) {
        assert_int_equal(matrix->row_start[row], at);
        for (int64_t column = 0; column < matrix->shape.columns; column++) {
            const int64_t cell =
                transpose ? column * sample->columns + row : row * sample->columns + column;
            if (sample->present[cell]) {
                assert_int_equal(matrix->column[at], column);
                assert_true(matrix->value[at++] == sample->dense[cell]);
            }
        }
    }
    assert_int_equal(matrix->row_start[matrix->shape.rows], at);
    assert_int_equal(matrix->shape.entries, at);
}

static void reads_what_was_written(void **state)
{
    (void)state;
    for (int round = 0; round < 240; round++) {
        struct error error = {ERROR_NONE};
        struct scope scope = {.error = &error};
        struct sample sample = draw_sample(round);
        write_sample(&sample, &scope);
        const bool transpose = draw_below(2);
        struct stored_rows matrix;
        if (market_read(&matrix, &scope, path, transpose))
            fail_msg("round %d: %s", round, error.text);
        expect_sample(&sample, &matrix, transpose);
        scope_close(&scope);
    }
}

static void names_the_faulty_line(void **state)
{
    (void)state;
    for (int round = 0; round < 120; round++) {
        struct error error = {ERROR_NONE};
        struct scope scope = {.error = &error};
        struct sample sample = draw_sample(round);
        sample.array = false;
        sample.faulty_entry = draw_below(++sample.listed);
        write_sample(&sample, &scope);
        assert_int_equal(market_read(&(struct stored_rows){{0}}, &scope, path, false), -1);
        char place[sizeof path + 32];
        snprintf(place, sizeof place, "%s:%" PRId64 ": ", path, sample.faulty_line);
        if (strstr(error.text, place) != error.text)
            fail_msg("round %d: '%s' does not start with '%s'", round, error.text, place);
        scope_close(&scope);
    }
}

static void keeps_the_last_file_until_it_changes(void **state)
{
    (void)state;
    struct error error = {ERROR_NONE};
    struct scope scope = {.error = &error};
    struct sample before = {3, 5, 9, .faulty_entry = -1}, after = {40, 7, 90, .faulty_entry = -1};
    write_sample(&before, &scope);
    assert_int_equal(file_cache_facts(&cache, path, FILE_TRANSPOSED, &error)->shape.rows, 3);
    const struct stored_rows *kept = file_cache_rows(&cache, &scope, path, true);
    assert_ptr_equal(file_cache_rows(&cache, &scope, path, true), kept);
    expect_sample(&before, file_cache_rows(&cache, &scope, path, false), false);

    write_sample(&after, &scope);
    assert_int_equal(file_cache_facts(&cache, path, FILE_AS_VECTOR, &error)->shape.rows, 40);
    expect_sample(&after, file_cache_rows(&cache, &scope, path, false), false);
    expect_sample(&before, kept, true);
    scope_close(&scope);
}

static rlim_t mapped_bytes(void)
{
    char pages[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(file);
    assert_non_null(fgets(pages, sizeof pages, file));
    fclose(file);
    return strtoull(pages, NULL, 10) * (rlim_t)getpagesize();
}

/* All entries fall into one bucket, which is the worst case for sorting. */
static void reads_one_unsorted_row_in_32_bytes_an_entry(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* its allocator keeps what is freed */
#endif
    enum { ENTRIES = 3000000, STRIDE = 1000003, SPARE_BYTES = 10 << 20 };
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%%%%MatrixMarket matrix coordinate real general\n1 %d %d\n", ENTRIES, ENTRIES);
    for (int64_t i = 0; i < ENTRIES; i++)
        fprintf(file, "1 %d %d\n", (int)(i * STRIDE % ENTRIES) + 1,
                (int)(i * STRIDE % ENTRIES % 7));
    assert_int_equal(fclose(file), 0);

    omp_set_num_threads(1);
    struct error error = {ERROR_NONE};
    struct scope scope = {.error = &error};
    struct stored_rows matrix;
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_AS, &before), 0);
    const struct rlimit cap = {mapped_bytes() + 32 * ENTRIES + SPARE_BYTES, before.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_AS, &cap), 0);
    const int status = market_read(&matrix, &scope, path, false);
    setrlimit(RLIMIT_AS, &before);
    if (status)
        fail_msg("%s", error.text);
    assert_int_equal(matrix.shape.entries, ENTRIES);
    for (int i = 0; i < ENTRIES; i++)
        assert_true(matrix.column[i] == i && matrix.value[i] == i % 7);
    scope_close(&scope);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_one_unsorted_row_in_32_bytes_an_entry),
        cmocka_unit_test(reads_what_was_written),
        cmocka_unit_test(names_the_faulty_line),
        cmocka_unit_test(keeps_the_last_file_until_it_changes),
    };
    if (close(mkstemp(path)))
        return EXIT_FAILURE;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
