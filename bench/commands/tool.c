/* submit, report, compare and check: this process becomes Python, and runs tools/rankbench. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/commands/commands.h"
#include "bench/exit.h"
#include "bench/python_package.h"
#include "kernels/core/base.h"

/* The package's folder takes the current one's place on Python's path, so that a user's files
 * cannot shadow a module; PYTHONPATH would leak into batch jobs. */
static const char START[] = "import sys; sys.path[0] = sys.argv.pop(1); import runpy; "
                            "runpy.run_module('rankbench', run_name='__main__')";

int command_tool(int argc, char **argv)
{
    struct python_package package;
    if (!python_package_find(&package)) {
        fprintf(stderr, "rankbench: %s needs " PYTHON_PACKAGE_IS_MISSING "\n", argv[0]);
        return EXIT_BAD_INPUT;
    }
    const char *python = python_chosen(*package.own_python ? package.own_python : "python3");

    const char *const first[] = {python, "-c", START, package.folder};
    char **arguments = must(calloc(COUNT_OF(first) + argc + 1, sizeof *arguments));
    memcpy(arguments, first, sizeof first);
    memcpy(arguments + COUNT_OF(first), argv, argc * sizeof *argv);
    setenv("RANKBENCH_BINARY", package.binary, 1);
    execvp(python, arguments);

    fprintf(stderr,
            "rankbench: %s needs Python, and %s did not start: %s; load a Python module, or name "
            "one in RANKBENCH_PYTHON\n",
            argv[0], python, strerror(errno));
    free(arguments);
    return EXIT_BAD_INPUT;
}
