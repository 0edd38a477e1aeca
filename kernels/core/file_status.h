/* Which file a path stands for. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Whether two results of `stat` are of one file that nothing has written to in between. */
static inline bool file_is_untouched(const struct stat *then, const struct stat *now)
{
    return now->st_dev == then->st_dev && now->st_ino == then->st_ino &&
           now->st_size == then->st_size && now->st_ctim.tv_sec == then->st_ctim.tv_sec &&
           now->st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

/* The absolute path, without links, of the file that a write to `path` reaches. Unlike realpath, it
 * needs only that file's folder to exist. On failure it returns -1, and `errno` has the cause. */
int file_resolve(const char *path, char resolved[PATH_MAX]);
