#include "bench/config/paths.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/text/utf8.h"
#include "kernels/core/file_status.h"

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(struct scope *pool, const char *path)
{
    return dirname(pool_own(pool, strdup(path)));
}

bool path_is_pattern(const char *text)
{
    return strpbrk(text, "*?[");
}

/* Returns the folder that `*text` starts from, ending in a slash or empty, and leaves the rest. */
static const char *split_start(struct scope *pool, const char *folder, const char **text)
{
    if (**text == '~') {
        const size_t length = strcspn(*text, "/");
        const char *home = length == 1 ? getenv("HOME") : NULL;
        if (!home) {
            const struct passwd *user =
                length == 1 ? getpwuid(getuid())
                            : getpwnam(pool_own(pool, strndup(*text + 1, length - 1)));
            home = user ? user->pw_dir : NULL;
        }
        if (home) {
            *text += length + strspn(*text + length, "/");
            return pool_printf(pool, "%s/", home);
        }
    }
    return **text == '/' || strcmp(folder, ".") == 0 ? "" : pool_printf(pool, "%s/", folder);
}

const char *path_expand(struct scope *pool, const char *folder, const char *text)
{
    const char *start = split_start(pool, folder, &text);
    return pool_printf(pool, "%s%s", start, text);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Links are followed in the folder only: a file keeps the name that the user knows it by. */
static const char *make_absolute(struct scope *pool, const char *path, struct error *error)
{
    const char *folder = path_folder(pool, path);
    char *real = realpath(folder, NULL);
    if (!real) {
        error_set(error, "%s: %s", folder, strerror(errno));
        return NULL;
    }
    const char *absolute = pool_printf(pool, "%s/%s", real[1] ? real : "", path_base(path));
    free(real);
    if (is_folder(path))
        error_set(error, "%s is a folder, not a file", absolute);
    else if (!utf8_is_valid(absolute)) /* the resolved config must hold it */
        error_set(error, "the path %s is not UTF-8; rename it", absolute);
    return error_status(error) ? NULL : absolute;
}

static int add_source(struct scope *pool, struct path_list *found, const char *path,
                      struct error *error)
{
    const char *absolute = make_absolute(pool, path, error);
    if (!absolute)
        return -1;
    POOL_APPEND(pool, found->paths, found->count, absolute);
    return 0;
}

static const char *escape_pattern(struct scope *pool, const char *text)
{
    char *escaped = pool_zeroed(pool, 2 * strlen(text) + 1, 1), *end = escaped;
    for (; *text; *end++ = *text++)
        if (strchr("*?[\\", *text))
            *end++ = '\\';
    return escaped;
}

int path_find_sources(struct scope *pool, const char *folder, const char *text,
                      struct path_list *found, struct error *error)
{
    *found = (struct path_list){0};
    const char *literal = path_expand(pool, folder, text);
    if (access(literal, F_OK) == 0)
        return add_source(pool, found, literal, error);
    if (errno == EACCES)
        return error_set(error, "%s: %s", literal, strerror(errno));
    if (!path_is_pattern(text))
        return 0;
    const char *start = escape_pattern(pool, split_start(pool, folder, &text));
    glob_t matches;
    if (glob(pool_printf(pool, "%s%s", start, text), 0, NULL, &matches) != 0)
        return 0;
    for (size_t i = 0; i < matches.gl_pathc && !error_status(error); i++)
        if (!is_folder(matches.gl_pathv[i]))
            add_source(pool, found, matches.gl_pathv[i], error);
    globfree(&matches);
    return error_status(error);
}

const char *path_find_target(struct scope *pool, const char *folder, const char *text,
                             struct error *error)
{
    const char *path = make_absolute(pool, path_expand(pool, folder, text), error);
    /* An earlier file is replaced by renaming, which needs the folder too. */
    char real[PATH_MAX];
    if (path && (file_resolve(path, real) || access(path_folder(pool, real), W_OK) ||
                 (access(path, W_OK) && errno != ENOENT))) {
        error_set(error, "cannot write %s: %s", path, strerror(errno));
        return NULL;
    }
    return path;
}
