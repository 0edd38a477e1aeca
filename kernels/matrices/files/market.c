/* Joins the reader's steps, and finds the errors that no single line shows. */
#include "kernels/matrices/files/market.h"

#include <math.h>

#include "kernels/matrices/files/parser.h"

struct listing {
    struct text *text;
    struct market_header header;
    struct market_body *body;
};

static bool uses_both_triangles(const struct market_body *body)
{
    bool lower = false, upper = false;
#pragma omp parallel for reduction(| : lower, upper) if (body->count > TEXT_BLOCK_BYTES)
    for (int64_t i = 0; i < body->count; i++) {
        const struct market_line line = body->lines[i];
        lower |= line.row > line.column;
        upper |= line.row != NO_ENTRY && line.row < line.column;
    }
    return lower && upper;
}

/* An entry beside its mirror image may mean one value or their sum, so it is not guessed at. */
static int refuse_mirrored_pair(const struct listing *listing, struct error *error)
{
    struct market_body *body = listing->body;
    if (!listing->header.symmetry || !uses_both_triangles(body))
        return 0;
    struct scope scratch = {.error = error};
    struct stored_rows listed;
    bool overflow;
    if (market_assemble(&listed, &scratch, body, &(struct assembly){listing->header.shape},
                        &overflow))
        error_prefix(error, "%s: ", contents_name(listing->text->contents));
    for (int64_t i = 0; i < body->count && !error_status(error); i++) {
        const int32_t down = body->lines[i].row, across = body->lines[i].column;
        if (down != NO_ENTRY && down < across && stored_rows_find(&listed, across, down)) {
            error_set(error,
                      "both (%d, %d) and (%d, %d) are listed, but the banner makes each "
                      "imply the other; list one triangle, or declare the matrix 'general'",
                      down + 1, across + 1, across + 1, down + 1);
            text_locate_error(listing->text, body->first_line + i, error);
        }
    }
    scope_close(&scratch);
    return error_status(error);
}

static int read_listing(struct listing *listing, struct scope *scope, const char *path,
                        enum archive_part part)
{
    listing->text = text_open(scope, path, part);
    struct text_block *block = scope_alloc(scope, HOST, 1, sizeof *block);
    if (!listing->text || !block ||
        market_read_header(&listing->header, listing->text, block, scope->error))
        return -1;
    listing->body = market_read_body(scope, &listing->header, listing->text, block);
    return listing->body ? refuse_mirrored_pair(listing, scope->error) : -1;
}

static bool is_infinite_at(const struct stored_rows *matrix, int32_t row, int32_t column)
{
    const double *sum = row < matrix->shape.rows ? stored_rows_find(matrix, row, column) : NULL;
    return sum && isinf(*sum);
}

static void refuse_overflow(const struct listing *listing, const struct stored_rows *matrix,
                            bool transpose, struct error *error)
{
    for (int64_t i = 0; i < listing->body->count; i++) {
        const struct market_line line = listing->body->lines[i];
        if (line.row != NO_ENTRY && is_infinite_at(matrix, transpose ? line.column : line.row,
                                                   transpose ? line.row : line.column)) {
            error_skip(error, "the sum of the entries at (%d, %d) is not finite", line.row + 1,
                       line.column + 1);
            text_locate_error(listing->text, listing->body->first_line + i, error);
            return;
        }
    }
    error_set(error, "%s: the file changed while it was read",
              contents_name(listing->text->contents));
}

static int read_part(struct stored_rows *matrix, struct scope *scope, const char *path,
                     enum archive_part part, bool transpose)
{
    struct scope scratch = {.error = scope->error};
    struct listing listing;
    if (read_listing(&listing, &scratch, path, part) == 0) {
        const struct assembly assembly = {listing.header.shape, listing.header.symmetry, transpose,
                                          .empties_body = true};
        bool overflow = false;
        if (market_assemble(matrix, scope, listing.body, &assembly, &overflow))
            error_prefix(scope->error, "%s: ", path);
        else if (overflow && read_listing(&listing, &scratch, path, part) == 0) /* for the line */
            refuse_overflow(&listing, matrix, transpose, scope->error);
        else if (!overflow)
            matrix->open_end = listing.text->open_end;
    }
    scope_close(&scratch);
    return error_status(scope->error);
}

int market_read(struct stored_rows *matrix, struct scope *scope, const char *path, bool transpose)
{
    return read_part(matrix, scope, path, ARCHIVE_MATRIX, transpose);
}

int market_read_vector(struct stored_rows *vector, struct scope *scope, const char *path)
{
    return read_part(vector, scope, path, ARCHIVE_RHS, false);
}
