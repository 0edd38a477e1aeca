/* submit, report, compare and check: this process becomes Python, and runs tools/rankbench. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/commands/commands.h"
#include "bench/exit.h"
#include "bench/version.h"
#include "kernels/core/base.h"

/* The package's folder takes the current one's place on Python's path, so that a user's files
 * cannot shadow a module; PYTHONPATH would leak into batch jobs. */
static const char START[] = "import sys; sys.path[0] = sys.argv.pop(1); import runpy; "
                            "runpy.run_module('rankbench', run_name='__main__')";

static bool find(char path[PATH_MAX], const char *folder, const char *name, int mode)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && access(path, mode) == 0;
}

/* The folder that holds tools/, and maybe .venv/: an installed one, or a source tree. */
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

int command_tool(int argc, char **argv)
{
    char binary[PATH_MAX], home[PATH_MAX], tools[PATH_MAX], own_python[PATH_MAX];
    if (!realpath("/proc/self/exe", binary) || !find_home(home, binary) ||
        !find(tools, home, "tools", F_OK)) {
        fprintf(stderr,
                "rankbench: %s needs the Python package that `make install` puts in "
                "../share/rankbench, seen from this program, and it is not there\n",
                argv[0]);
        return EXIT_BAD_INPUT;
    }
    const char *python = getenv("RANKBENCH_PYTHON");
    if (!python || !*python)
        python = find(own_python, home, ".venv/bin/python3", X_OK) ? own_python : "python3";

    const char *const first[] = {python, "-c", START, tools};
    char **arguments = must(calloc(COUNT_OF(first) + argc + 1, sizeof *arguments));
    memcpy(arguments, first, sizeof first);
    memcpy(arguments + COUNT_OF(first), argv, argc * sizeof *argv);
    setenv("RANKBENCH_BINARY", binary, 1);
    execvp(python, arguments);

    fprintf(stderr,
            "rankbench: %s needs Python, and %s did not start: %s; load a Python module, or name "
            "one in RANKBENCH_PYTHON\n",
            argv[0], python, strerror(errno));
    free(arguments);
    return EXIT_BAD_INPUT;
}
