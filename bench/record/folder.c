#include "bench/record/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "bench/exit.h"
#include "bench/text/warning.h"

/* Ranks outlive a killed mpirun by a second or two, and keep the lock until then. */
enum { LOCK_TRIES = 80, LOCK_PAUSE_NS = 50000000 };

int folder_fail(const struct folder *folder, const char *verb, const char *file,
                struct error *error)
{
    return error_set(error, "cannot %s %s/%s: %s", verb, folder->path, file, strerror(errno));
}

/* Like mkdir, with the missing parents. What is wrong with a parent shows in the last call. */
static int make_directory(char *path)
{
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        if (!slash[1])
            break;
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return mkdir(path, 0777);
}

static int make_named(struct folder *folder, const char *path)
{
    folder->path = must(strdup(path));
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        folder->path[end - 1] = '\0';
    return make_directory(folder->path) == 0 || errno == EEXIST ? 0 : -1;
}

static int make_dated(struct folder *folder, const char *name)
{
    const time_t now = time(NULL);
    struct tm local;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    folder->path = must(malloc(PATH_MAX));
    snprintf(folder->path, PATH_MAX, "results/%s-%s", name, stamp);
    for (int twin = 2; make_directory(folder->path); twin++) {
        if (errno != EEXIST)
            return -1;
        snprintf(folder->path, PATH_MAX, "results/%s-%s-%d", name, stamp, twin);
    }
    return 0;
}

/* Hidden files and the journal are all that a run leaves if it is killed before it starts. */
static int is_content(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcmp(entry->d_name, JOURNAL_FILE) != 0;
}

static int check_content(struct folder *folder, bool resume, struct error *error)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder->path, &entries, is_content, NULL);
    if (count < 0)
        return folder_fail(folder, "read", "", error);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);

    folder->has_run = faccessat(folder->directory, MANIFEST_FILE, F_OK, 0) == 0;
    if (folder->has_run && !resume)
        return error_set(error, "%s already holds a run: add --resume, or give another --out",
                         folder->path);
    if (!folder->has_run && count > 0)
        return error_set(error, "%s holds other files and no " MANIFEST_FILE ": give another --out",
                         folder->path);
    return 0;
}

static int take_lock(struct folder *folder, struct error *error)
{
    folder->journal =
        openat(folder->directory, JOURNAL_FILE, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (folder->journal < 0)
        return folder_fail(folder, "write", JOURNAL_FILE, error);
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (flock(folder->journal, LOCK_EX | LOCK_NB) == 0)
            return 0;
        if (errno != EWOULDBLOCK) {
            /* Some clusters mount their scratch space without locks. */
            print_warning("cannot lock %s (%s): start no second run in it", folder->path,
                          strerror(errno));
            return 0;
        }
        nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL);
    }
    return error_set(error, "another run is writing to %s", folder->path);
}

int folder_open(struct folder *folder, const char *path, const char *name, bool resume,
                struct error *error)
{
    *folder = (struct folder){.directory = -1, .journal = -1};
    if ((path ? make_named(folder, path) : make_dated(folder, name)) == 0)
        folder->directory = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->directory < 0)
        return error_set(error, "cannot make the folder %s: %s", folder->path, strerror(errno));
    /* The first look keeps the lock's file out of a stranger's folder; the second is binding. */
    if (check_content(folder, resume, error) || take_lock(folder, error))
        return -1;
    return check_content(folder, resume, error);
}

void folder_close(struct folder *folder)
{
    if (folder->journal >= 0)
        close(folder->journal);
    if (folder->directory >= 0)
        close(folder->directory);
    free(folder->path);
}

FILE *folder_read(const struct folder *folder, const char *file, struct error *error)
{
    const int descriptor = openat(folder->directory, file, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        return must(fdopen(descriptor, "r"));
    if (errno != ENOENT)
        folder_fail(folder, "read", file, error);
    return NULL;
}

FILE *addition_begin(struct addition *addition)
{
    addition->stream = must(open_memstream(&addition->text, &addition->size));
    return addition->stream;
}

static int write_to_disk(int descriptor, const char *text, size_t size)
{
    while (size > 0) {
        const ssize_t written = write(descriptor, text, size);
        if (written < 0)
            return -1;
        text += written;
        size -= (size_t)written;
    }
    return fdatasync(descriptor);
}

static int append_text(const struct folder *folder, const char *file, const char *text, size_t size,
                       struct error *error)
{
    const int descriptor =
        openat(folder->directory, file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return folder_fail(folder, "write", file, error);
    const off_t size_before = lseek(descriptor, 0, SEEK_END);
    int status = write_to_disk(descriptor, text, size);
    if (status) {
        folder_fail(folder, "write", file, error);
        if (ftruncate(descriptor, size_before))
            error_prefix(error, "a last line is left torn: ");
    }
    if (close(descriptor))
        status = folder_fail(folder, "write", file, error);
    return status;
}

int folder_append(const struct folder *folder, const char *file, struct addition *addition,
                  struct error *error)
{
    int status = 0;
    if (ferror(addition->stream) | fclose(addition->stream))
        status = folder_fail(folder, "write", file, error);
    else if (addition->size > 0)
        status = append_text(folder, file, addition->text, addition->size, error);
    free(addition->text);
    return status;
}

FILE *folder_draft(const struct folder *folder, struct error *error)
{
    const int descriptor =
        openat(folder->directory, DRAFT_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        return must(fdopen(descriptor, "w"));
    folder_fail(folder, "write in", "", error);
    return NULL;
}

int folder_publish(const struct folder *folder, FILE *draft, const char *file, struct error *error)
{
    if (fflush(draft) || ferror(draft) || fdatasync(fileno(draft)) ||
        renameat(folder->directory, DRAFT_FILE, folder->directory, file)) {
        folder_fail(folder, "write", file, error);
        folder_discard(folder, draft);
        return -1;
    }
    return fclose(draft) ? folder_fail(folder, "write", file, error) : 0;
}

void folder_discard(const struct folder *folder, FILE *draft)
{
    fclose(draft);
    unlinkat(folder->directory, DRAFT_FILE, 0);
}
