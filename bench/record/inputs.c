#include "bench/record/inputs.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "bench/checksum.h"
#include "bench/exit.h"
#include "kernels/core/file_status.h"

struct input_file {
    struct stat status;
    char checksum[CHECKSUM_SIZE];
};

struct input_use {
    const char *benchmark;
    struct setting setting;
};

static bool is_input(const struct setting *setting)
{
    return setting->path && setting->param->type == PARAM_SOURCE && !setting->unused;
}

static struct input_file read_file(const char *path)
{
    struct input_file file = {0};
    stat(path, &file.status);
    checksum_of_file(path, file.checksum);
    return file;
}

static struct input_file *file_at(const struct inputs *inputs, const char *path)
{
    return (struct input_file *)*map_slot(inputs->files, path);
}

static void add_use(struct inputs *inputs, struct map *seen, struct input_use use)
{
    const char *path = use.setting.path;
    char *key = NULL;
    if (asprintf(&key, "%s\n%s\n%s", use.benchmark, use.setting.param->name, path) < 0)
        must(NULL);
    const void **slot = map_slot(seen, key);
    free(key);
    if (*slot)
        return;
    *slot = path;
    POOL_APPEND(&inputs->pool, inputs->uses, inputs->use_count, use);
    if (file_at(inputs, path))
        return;
    struct input_file *file = pool_zeroed(&inputs->pool, 1, sizeof *file);
    *file = read_file(path);
    *map_slot(inputs->files, path) = file;
}

void inputs_open(struct inputs *inputs, const struct plan *plan)
{
    *inputs = (struct inputs){.pool.error = &inputs->pool_error};
    inputs->files = map_new(&inputs->pool);
    struct map *seen = map_new(&inputs->pool);
    for (size_t index = 0; index < plan->count; index++) {
        struct plan_case planned;
        plan_get(plan, index, &planned);
        for (int i = 0; i < planned.settings.count; i++)
            if (is_input(&planned.settings.values[i]))
                add_use(inputs, seen,
                        (struct input_use){planned.benchmark, planned.settings.values[i]});
    }
}

void inputs_close(struct inputs *inputs)
{
    scope_close(&inputs->pool);
}

void inputs_describe(const struct inputs *inputs, struct branch list)
{
    for (size_t i = 0; i < inputs->use_count; i++) {
        const struct input_use *use = &inputs->uses[i];
        const struct branch entry = tree_map(list, NULL);
        char name[SETTING_TEXT_SIZE];
        tree_text(entry, "benchmark", use->benchmark);
        tree_text(entry, "parameter", use->setting.param->name);
        tree_text(entry, "file", setting_format(&use->setting, name));
        tree_text(entry, "checksum", file_at(inputs, use->setting.path)->checksum);
    }
}

int inputs_check_recorded(const struct inputs *inputs, struct branch list, struct error *error)
{
    if (tree_length(list) != (int)inputs->use_count)
        return error_set(error, "its list of input files differs");
    for (size_t i = 0; i < inputs->use_count; i++) {
        const char *path = inputs->uses[i].setting.path;
        const char *then = tree_value(tree_find(tree_item(list, (int)i), "checksum"));
        const char *now = file_at(inputs, path)->checksum;
        if (strcmp(then, now) != 0)
            return error_set(error, "its input differs: %s has other contents (%s then, %s now)",
                             path, then, now);
    }
    return 0;
}

static bool is_untouched(const char *path, const struct stat *then)
{
    struct stat now;
    return stat(path, &now) == 0 && file_is_untouched(then, &now);
}

int inputs_check_case(const struct inputs *inputs, const struct plan_case *planned,
                      struct error *error)
{
    for (int i = 0; i < planned->settings.count; i++) {
        const struct setting *setting = &planned->settings.values[i];
        struct input_file *file = is_input(setting) ? file_at(inputs, setting->path) : NULL;
        if (!file || is_untouched(setting->path, &file->status))
            continue;
        const struct input_file now = read_file(setting->path);
        if (strcmp(now.checksum, file->checksum) != 0)
            return error_set(error, "%s changed during the run: put the earlier file back",
                             setting->path);
        *file = now;
    }
    return 0;
}
