/*
 * The interpreter is the user's own, with the packages of their environment. Its library is found
 * and loaded at run time, and only called through Python's stable ABI. So one build of rankbench
 * serves every version of Python, and needs none.
 */
#include "bench/plugin/python.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "bench/exit.h"
#include "bench/python_package.h"
#include "bench/text/utf8.h"
#include "kernels/lib/plugin/plugin.h"

#define REMEDY "; activate another environment, or name a Python in RANKBENCH_PYTHON"

/* The same as Bridge in tools/rankbench/plugin/abi.py. */
struct bridge {
    void (*fail)(struct rb_case *context, const char *reason);
    int (*gpu_index)(void);
    /* Set by Python. It writes the cause of a failure to `problem`. */
    const struct rb_plugin_entry *(*open)(const char *path, char *problem, size_t size);
};

static void set_reason(struct error *error, const char *reason)
{
    char text[ERROR_TEXT_SIZE];
    snprintf(text, sizeof text, "%s", reason);
    error_set(error, "%s", utf8_repair(plugin_one_line(text)));
}

/* Unlike rb_fail, an exception fails the case at a ragged size too: it is no refusal. */
static void fail(struct rb_case *context, const char *reason)
{
    set_reason(context->trial->error, reason);
}

/* Two paths, each with a final NUL: the program, and its shared library. */
static const char QUESTION[] =
    "import os, sys, sysconfig\n"
    "folder, name = sysconfig.get_config_vars('LIBDIR', 'INSTSONAME')\n"
    "if '.so' not in name: name = 'libpython%s.so' % sysconfig.get_config_var('LDVERSION')\n"
    "for path in sys.executable, os.path.join(folder, name):\n"
    "    sys.stdout.buffer.write(os.fsencode(path) + bytes(1))\n";

struct interpreter {
    char answer[2 * PATH_MAX];
    const char *program, *library;
};

static int ask_interpreter(struct interpreter *found, struct error *error)
{
    const char *python = python_chosen("python3");
    const char *const arguments[] = {python, "-I", "-c", QUESTION, NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_set(error, "there is no pipe to ask Python through: %m");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child;
    const int cause = posix_spawnp(&child, python, &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *output = must(fdopen(ends[0], "r"));
    const size_t length = fread(found->answer, 1, sizeof found->answer - 1, output);
    fclose(output);
    if (cause)
        return error_set(error, "%s does not start (%s)" REMEDY, python, strerror(cause));
    waitpid(child, NULL, 0);
    found->program = found->answer;
    found->library = found->answer + strlen(found->answer) + 1;
    if (found->library >= found->answer + length)
        return error_set(error, "%s does not answer as Python does" REMEDY, python);
    return 0;
}

#define CALL(library, result, name, parameters)                                                    \
    ((result(*) parameters)dlsym(library, #name)) /* NOLINT(bugprone-macro-parentheses) */

static int start(struct bridge *bridge, struct error *error)
{
    struct python_package package;
    struct interpreter python = {0};
    if (!python_package_find(&package))
        return error_set(error, "it needs " PYTHON_PACKAGE_IS_MISSING);
    if (ask_interpreter(&python, error))
        return -1;
    /* Global, because extension modules do not link the library themselves. */
    void *library = dlopen(python.library, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return error_set(error,
                         "the shared library of %s does not load (%s); install Debian's "
                         "libpython3-dev or the like" REMEDY,
                         python.program, dlerror());

    /* From its program's name, Python finds a virtual environment. It gets no signal handlers. */
    wchar_t *program =
        CALL(library, wchar_t *, Py_DecodeLocale, (const char *, size_t *))(python.program, NULL);
    CALL(library, void, Py_SetProgramName, (const wchar_t *))(program);
    CALL(library, void, Py_InitializeEx, (int))(0);
    char code[256];
    snprintf(code, sizeof code,
             "import ctypes, os, sys\n"
             "sys.path.insert(0, os.fsdecode(ctypes.string_at(%p)))\n"
             "from rankbench.plugin.loading import start\n"
             "start(%p)\n",
             (void *)package.folder, (void *)bridge);
    CALL(library, int, PyRun_SimpleString, (const char *))(code);
    /* Each call into Python takes its lock anew, so that its other threads run in between. */
    CALL(library, void *, PyEval_SaveThread, (void))();
    return bridge->open ? 0
                        : error_set(error, "%s cannot run it; it must be 3.10 or later" REMEDY,
                                    python.program);
}

const struct rb_plugin_entry *python_open(const char *path, struct error *error)
{
    static struct bridge bridge = {fail, gpu_current_index};
    if (!bridge.open)
        start(&bridge, error);
    if (!bridge.open)
        return NULL;
    char problem[ERROR_TEXT_SIZE] = "";
    const struct rb_plugin_entry *entry = bridge.open(path, problem, sizeof problem);
    if (!entry)
        set_reason(error, problem);
    return entry;
}
