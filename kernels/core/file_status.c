#include "kernels/core/file_status.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* as in Linux */

static int join(char joined[PATH_MAX], const char *folder, const char *name)
{
    if (snprintf(joined, PATH_MAX, "%s/%s", strcmp(folder, "/") != 0 ? folder : "", name) <
        PATH_MAX)
        return 0;
    errno = ENAMETOOLONG;
    return -1;
}

int file_resolve(const char *path, char resolved[PATH_MAX])
{
    char next[PATH_MAX], folder[PATH_MAX], name[PATH_MAX];
    snprintf(next, sizeof next, "%s", path);
    for (int links = 0; links <= MAX_LINKS; links++) {
        memcpy(name, next, sizeof name);
        if (!realpath(dirname(next), folder) || join(resolved, folder, basename(name)))
            return -1;
        const ssize_t length = readlink(resolved, name, sizeof name - 1);
        if (length < 0)
            return 0;
        name[length] = '\0';
        if (join(next, name[0] == '/' ? "/" : folder, name))
            return -1;
    }
    errno = ELOOP;
    return -1;
}
