#include "bench/plugin/loader.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/config/paths.h"
#include "bench/exit.h"
#include "bench/plugin/declare.h"
#include "bench/plugin/params.h"
#include "bench/plugin/python.h"

#define ENTRY_SYMBOL "rb_plugin_entry"

static struct {
    struct scope pool;
    struct error pool_error;
    struct plugin_file *files;
    size_t count;
    const char *crash_message;
} plugins = {.pool.error = &plugins.pool_error};

struct plugin_list plugins_loaded(void)
{
    return (struct plugin_list){plugins.files, plugins.count};
}

static int require_known_version(const struct rb_plugin_entry *entry, struct error *error)
{
    if (entry->version >= 1 && entry->version <= RB_PLUGIN_VERSION)
        return 0;
    return error_set(
        error,
        "it was built for version %d of the plug-in interface, and this rankbench has "
        "version %d; rebuild it with this rankbench's header, or use a newer rankbench",
        entry->version, RB_PLUGIN_VERSION);
}

static int explain_failed_open(const char *path, struct error *error)
{
    const char *cause = pool_printf(&plugins.pool, "%s", dlerror());
    /* A newer plug-in may call functions that we lack, and then its version is the cause. */
    void *unresolved = dlopen(path, RTLD_LAZY);
    const struct rb_plugin_entry *entry = unresolved ? dlsym(unresolved, ENTRY_SYMBOL) : NULL;
    if (entry)
        require_known_version(entry, error);
    const size_t length = strlen(path);
    if (strncmp(cause, path, length) == 0)
        cause += length + strspn(cause + length, ": ");
    return error_set(error, "it does not load as a shared object: %s", cause);
}

static const struct rb_plugin_entry *open_shared_object(const char *path, struct error *error)
{
    void *handle = dlopen(path, RTLD_NOW);
    const struct rb_plugin_entry *entry = handle ? dlsym(handle, ENTRY_SYMBOL) : NULL;
    if (!handle)
        explain_failed_open(path, error);
    else if (!entry)
        error_set(error, "it lacks the symbol " ENTRY_SYMBOL
                         "; write RB_PLUGIN(plugin) { ... } in it, outside any namespace");
    return entry;
}

static bool is_loaded(const struct plugin_file *file)
{
    for (size_t i = 0; i < plugins.count; i++) {
        const struct plugin_file *old = &plugins.files[i];
        if (old->entry == file->entry &&
            strcmp(old->label ? old->label : "", file->label ? file->label : "") == 0)
            return true;
    }
    return false;
}

static int open_and_declare(struct plugin_file file, struct error *error)
{
    const char *suffix = strrchr(file.path, '.');
    file.entry = suffix && strcmp(suffix, ".py") == 0 ? python_open(file.path, error)
                                                      : open_shared_object(file.path, error);
    if (!file.entry || require_known_version(file.entry, error))
        return -1;
    if (is_loaded(&file))
        return 0;
    POOL_APPEND(&plugins.pool, plugins.files, plugins.count, file);
    return declare_plugin(&plugins.pool, file.entry, path_base(file.path), file.label, error);
}

static void on_crash(int number)
{
    (void)number;
    (void)!write(STDERR_FILENO, plugins.crash_message, strlen(plugins.crash_message));
    _exit(EXIT_BAD_INPUT);
}

/* Loading runs the plug-in's code, and a file that is cut short gives SIGBUS. */
static int open_guarded(struct plugin_file file, struct error *error)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction saved[COUNT_OF(crashes)];
    plugins.crash_message = pool_printf(
        &plugins.pool,
        "rankbench: plug-in %s: it crashed while it was loaded; the file is cut short, or its "
        "start-up code has a fault\n",
        file.path);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, &saved[i]);
    const int status = open_and_declare(file, error);
    restore_floating_point(false);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &saved[i], NULL);
    return status;
}

static int load_file(const char *path, const char *hash, const char *label, struct error *error)
{
    struct plugin_file file = {path, .label = label};
    struct stat status;
    checksum_of_file(path, file.hash);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        error_set(error, "it is no regular file");
    else if (hash && strcmp(hash, file.hash) != 0)
        error_set(error,
                  "it has changed (its hash was %.80s, and is %s); put the earlier file back", hash,
                  file.hash);
    else
        open_guarded(file, error);
    return error_status(error) ? error_prefix(error, "plug-in %s: ", path) : 0;
}

int plugins_load(const char *folder, const char *text, const char *hash, const char *label,
                 struct error *error)
{
    struct path_list found;
    if (label && !(label = plugin_name(&plugins.pool, label, "a plug-in's label", error)))
        return -1;
    if (path_find_sources(&plugins.pool, folder, text, &found, error))
        return -1;
    if (found.count == 0)
        return error_set(error, "there is no plug-in %s; has it been built?",
                         path_expand(&plugins.pool, folder, text));
    for (size_t i = 0; i < found.count; i++)
        if (load_file(found.paths[i], hash, label, error))
            return -1;
    return 0;
}
