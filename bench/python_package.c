#include "bench/python_package.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/version.h"
#include "kernels/core/base.h"

static bool find(char path[PATH_MAX], const char *folder, const char *name, int mode)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && access(path, mode) == 0;
}

/* The folder that holds tools/, and maybe .venv/. */
static bool find_home(char home[PATH_MAX], const char *binary)
{
    char copy[PATH_MAX], main_file[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", binary);
    const char *above = dirname(dirname(copy));
    const char *const homes[][2] = {
        {above, "share/rankbench"}, {above, "."}, {version_source_folder(), "."}};
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (find(home, homes[i][0], homes[i][1], F_OK) &&
            find(main_file, home, "tools/rankbench/__main__.py", R_OK))
            return true;
    return false;
}

bool python_package_find(struct python_package *package)
{
    char home[PATH_MAX];
    if (!realpath("/proc/self/exe", package->binary) || !find_home(home, package->binary))
        return false;
    if (!find(package->own_python, home, ".venv/bin/python3", X_OK))
        package->own_python[0] = '\0';
    return find(package->folder, home, "tools", F_OK);
}

const char *python_chosen(const char *usual)
{
    const char *named = getenv("RANKBENCH_PYTHON");
    return named && *named ? named : usual;
}
