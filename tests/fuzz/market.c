/* Any bytes give either sound rows or a message that names the file. Numbers match strtod. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/matrices/files/decimal.h"
#include "kernels/matrices/files/market.h"

enum { TAR_BLOCK_BYTES = 512 };

/* A short file may ask for 10^9 empty rows. The reader must then report that memory is out. */
const char *__asan_default_options(void) /* NOLINT: the sanitizer fixes the name */
{
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void require_sound(const struct stored_rows *matrix)
{
    require(matrix->row_start[0] == 0);
    require(matrix->row_start[matrix->shape.rows] == matrix->shape.entries);
    for (int64_t row = 0; row < matrix->shape.rows; row++) {
        const int64_t first = matrix->row_start[row], end = matrix->row_start[row + 1];
        require(first <= end);
        for (int64_t i = first; i < end; i++) {
            require(matrix->column[i] > (i == first ? -1 : matrix->column[i - 1]));
            require(matrix->column[i] < matrix->shape.columns && isfinite(matrix->value[i]));
        }
    }
}

static void read_as_file(const uint8_t *data, size_t size)
{
    const int file = memfd_create("matrix", 0);
    require(file >= 0 && write(file, data, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct error error = {ERROR_NONE};
    struct scope scope = {.error = &error};
    struct stored_rows matrix;
    if (market_read(&matrix, &scope, path, size % 2) == 0)
        require_sound(&matrix);
    else
        require(strstr(error.text, path) == error.text);
    scope_close(&scope);
    close(file);
}

/* Mutations hardly ever keep a tar header's checksum right, so the input is also read in an
 * archive: as pax records, as a long name, and as a member. */
static size_t put_member(char *archive, const char *name, char type, const uint8_t *data,
                         size_t size)
{
    snprintf(archive, 100, "%s", name);
    snprintf(archive + 124, 12, "%011o", (unsigned)size);
    memset(archive + 148, ' ', 8);
    archive[156] = type;
    unsigned sum = 0;
    for (int i = 0; i < TAR_BLOCK_BYTES; i++)
        sum += (unsigned char)archive[i];
    snprintf(archive + 148, 8, "%06o", sum);
    memcpy(archive + TAR_BLOCK_BYTES, data, size);
    return (size_t)(1 + divide_up((int64_t)size, TAR_BLOCK_BYTES)) * TAR_BLOCK_BYTES;
}

static void read_in_archive(const uint8_t *data, size_t size)
{
    char *archive = calloc(2, size + 2 * TAR_BLOCK_BYTES);
    require(archive);
    size_t length = put_member(archive, "first", "xL05"[size % 4], data, size);
    length += put_member(archive + length, "a/a.mtx", '0', data, size);
    read_as_file((const uint8_t *)archive, length);
    free(archive);
}

static void read_last_word(const uint8_t *data, size_t size)
{
    const uint8_t *space = memrchr(data, ' ', size), *word = space ? space + 1 : data;
    const size_t length = size - (size_t)(word - data);
    char *text = calloc(length + 2 + DECIMAL_PADDING, 1);
    require(text);
    memcpy(text, word, length);
    double value;
    const char *end = decimal_read(text, &value);
    if (end) {
        text[end - text] = '\0';
        char *fortran = strpbrk(text, "dD");
        if (fortran)
            *fortran = 'e';
        char *sign = strpbrk(text + 1, "+-");
        if (sign && !strpbrk(text, "eE")) {
            memmove(sign + 1, sign, strlen(sign) + 1);
            *sign = 'e';
        }
        require(strtod(text, NULL) == value);
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_file(data, size);
    read_in_archive(data, size);
    read_last_word(data, size);
    return 0;
}
