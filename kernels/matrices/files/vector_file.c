/* Only rank 0 touches the file. It serves the other ranks one after the other. */
#include "kernels/matrices/files/vector_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "kernels/core/file_status.h"
#include "kernels/distributed/team.h"
#include "kernels/matrices/files/contents.h"
#include "kernels/matrices/files/market.h"

enum { PIECE = 8192 }; /* values in one message */

static int check_shape(const char *path, struct matrix_shape shape, int64_t length,
                       struct error *error)
{
    /* Several right-hand sides make a sound file, which is not supported. */
    if (shape.rows != 1 && shape.columns != 1)
        return error_raise(error, shape.rows == length ? ERROR_SKIPPED : ERROR_FAILED,
                           "%s: a vector has one row or one column, not %" PRId64 " x %" PRId64,
                           path, shape.rows, shape.columns);
    if (shape.rows * shape.columns != length)
        return error_set(error, "%s: the vector has %" PRId64 " values, but %" PRId64 " are needed",
                         path, shape.rows * shape.columns, length);
    return 0;
}

int vector_file_check(struct file_cache *cache, const char *path, int64_t length,
                      struct error *error)
{
    const struct file_facts *facts = file_cache_facts(cache, path, FILE_AS_VECTOR, error);
    return facts ? check_shape(path, facts->shape, length, error) : -1;
}

bool vector_file_is_archive(const char *path)
{
    struct stat status;
    gzFile file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? gzopen(path, "rb") : NULL;
    const bool is_archive = file && tar_is_archive(file);
    gzclose(file);
    return is_archive;
}

static double *read_whole(struct scope *scope, const char *path, int64_t length)
{
    struct stored_rows stored;
    if (market_read_vector(&stored, scope, path) ||
        check_shape(path, stored.shape, length, scope->error))
        return NULL;
    double *whole = scope_alloc(scope, HOST, length, sizeof *whole);
    if (!whole)
        return NULL;
    memset(whole, 0, (size_t)length * sizeof *whole);
    for (int64_t row = 0; row < stored.shape.rows; row++)
        for (int64_t i = stored.row_start[row]; i < stored.row_start[row + 1]; i++)
            whole[row + stored.column[i]] = stored.value[i]; /* one of the two is always 0 */
    return whole;
}

int vector_file_read(const char *path, const struct team *team, struct span part, double *values,
                     struct error *error)
{
    const int64_t length = team_count(team, part.count);
    struct scope scope = {.error = error};
    const double *whole = team->rank == 0 ? read_whole(&scope, path, length) : NULL;
    const int status = team_spread_error(team, error);
    if (status == 0 && whole) {
        memcpy(values, whole, (size_t)part.count * sizeof *values);
        for (int peer = 1; peer < team->size; peer++) {
            team_receive(team, peer, &part, 1, sizeof part);
            team_send(team, peer, whole + part.first, part.count, sizeof *whole);
        }
    } else if (status == 0) {
        team_send(team, 0, &part, 1, sizeof part);
        team_receive(team, 0, values, part.count, sizeof *values);
    }
    scope_close(&scope);
    return status;
}

struct vector_comment vector_file_comment(const char *path, const struct team *team)
{
    struct vector_comment comment = {""};
    char banner[sizeof comment.text], line[sizeof comment.text];
    gzFile file = team->rank == 0 ? gzopen(path, "rb") : NULL;
    if (file && gzgets(file, banner, sizeof banner) && gzgets(file, line, sizeof line) &&
        strncmp(line, "% ", 2) == 0)
        memcpy(comment.text, line + 2, strcspn(line + 2, "\r\n"));
    gzclose(file);
    MPI_Bcast(&comment, sizeof comment, MPI_BYTE, 0, team->comm);
    return comment;
}

/* It lies beside its target, under one name for all runs: the next takes over what a kill left. */
struct vector_draft {
    const char *name; /* of the target, as the user knows it */
    char target[PATH_MAX], path[PATH_MAX + sizeof "..part"];
    int descriptor; /* holds the lock; -1 but on rank 0 */
    bool is_published;
    gzFile file;
    int failure; /* the first errno */
};

/* The job that held the lock before has renamed or removed the file that this one waited for. Some
 * clusters mount their scratch space without locks, and then nothing waits. */
static int lock_draft(const char *path)
{
    for (;;) {
        const int descriptor = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (descriptor < 0)
            return -1;
        const bool was_interrupted = flock(descriptor, LOCK_EX) && errno == EINTR;
        struct stat held, named;
        if (!was_interrupted &&
            (fstat(descriptor, &held) || (stat(path, &named) == 0 && named.st_ino == held.st_ino)))
            return descriptor;
        close(descriptor);
    }
}

static void close_draft(void *object)
{
    const struct vector_draft *draft = object;
    if (draft->descriptor < 0)
        return;
    if (!draft->is_published)
        unlink(draft->path);
    close(draft->descriptor);
}

static int open_draft(struct vector_draft *draft, struct error *error)
{
    struct stat status;
    if (stat(draft->name, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "cannot write %s: it is not a regular file", draft->name);
    if (file_resolve(draft->name, draft->target) == 0) {
        const char *base = strrchr(draft->target, '/') + 1;
        snprintf(draft->path, sizeof draft->path, "%.*s.%s.part", (int)(base - draft->target),
                 draft->target, base);
        draft->descriptor = lock_draft(draft->path);
    }
    if (draft->descriptor < 0 || ftruncate(draft->descriptor, 0))
        return error_set(error, "cannot write %s: %s", draft->name, strerror(errno));
    return 0;
}

struct vector_draft *vector_draft_open(const char *path, const struct team *team,
                                       struct scope *scope)
{
    struct vector_draft *draft = scope_new(scope, sizeof *draft);
    if (draft) {
        *draft = (struct vector_draft){path, .descriptor = -1};
        if (scope_defer(scope, close_draft, draft) && team->rank == 0)
            open_draft(draft, scope->error);
    }
    return team_spread_error(team, scope->error) ? NULL : draft;
}

static void begin_file(struct vector_draft *draft, const char *comment, int64_t length)
{
    const char *suffix = strrchr(draft->name, '.');
    draft->file =
        gzdopen(dup(draft->descriptor), suffix && strcmp(suffix, ".gz") == 0 ? "wb" : "wbT");
    if (gzputs(draft->file, "%%MatrixMarket matrix array real general\n") <= 0 ||
        (*comment && gzprintf(draft->file, "%% %s\n", comment) <= 0) ||
        gzprintf(draft->file, "%" PRId64 " 1\n", length) <= 0)
        draft->failure = errno;
}

static void write_values(struct vector_draft *draft, const double *values, int64_t count)
{
    for (int64_t i = 0; i < count && !draft->failure; i++)
        if (gzprintf(draft->file, "%.17g\n", values[i]) <= 0)
            draft->failure = errno;
}

static void end_file(struct vector_draft *draft, struct error *error)
{
    if (gzclose(draft->file) != Z_OK && !draft->failure)
        draft->failure = errno;
    if (!draft->failure && (fdatasync(draft->descriptor) || rename(draft->path, draft->target)))
        draft->failure = errno;
    draft->is_published = !draft->failure;
    if (draft->failure)
        error_set(error, "cannot write %s: %s", draft->name, strerror(draft->failure));
}

static void collect_part(struct vector_draft *draft, const struct team *team, int peer)
{
    double piece[PIECE];
    int64_t count;
    team_receive(team, peer, &count, 1, sizeof count);
    for (; count > 0; count -= PIECE) {
        team_receive(team, peer, piece, min_i64(count, PIECE), sizeof *piece);
        write_values(draft, piece, min_i64(count, PIECE));
    }
}

int vector_draft_publish(struct vector_draft *draft, const struct team *team, struct span part,
                         const double *values, struct vector_comment comment, struct error *error)
{
    const int64_t length = team_count(team, part.count);
    if (team_spread_error(team, error))
        return -1;
    if (team->rank == 0) {
        begin_file(draft, comment.text, length);
        write_values(draft, values, part.count);
        for (int peer = 1; peer < team->size; peer++)
            collect_part(draft, team, peer);
        end_file(draft, error);
    } else {
        team_send(team, 0, &part.count, 1, sizeof part.count);
        for (int64_t at = 0; at < part.count; at += PIECE)
            team_send(team, 0, values + at, min_i64(part.count - at, PIECE), sizeof *values);
    }
    return team_spread_error(team, error);
}
