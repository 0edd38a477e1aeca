#include "bench/config/clashes.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "bench/config/paths.h"
#include "bench/config/settings.h"
#include "bench/plugin/loader.h"
#include "bench/record/folder.h"
#include "kernels/core/file_status.h"

struct files {
    struct scope pool;
    struct map *by_name;       /* benchmark, key and base name, to the path */
    struct map *inputs;        /* by file_key, to the words for what reads it */
    struct map *outputs;       /* by file_key, to the first case that writes it */
    const char *result_folder; /* its file_key, or "" */
    bool has_outputs, has_other_jobs;
};

static const char OF_THIS_RUN[] = "this run";

static const char *resolve(struct scope *pool, const char *path)
{
    char resolved[PATH_MAX];
    return file_resolve(path, resolved) ? path : pool_printf(pool, "%s", resolved);
}

/* Alike for all the links to one file, also before it exists. */
static const char *file_key(struct scope *pool, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return resolve(pool, path);
    return pool_printf(pool, "%llu:%llu", (unsigned long long)status.st_dev,
                       (unsigned long long)status.st_ino);
}

static int note_input(struct files *files, const struct benchmark *benchmark,
                      const struct setting *input, struct error *error)
{
    const char *key = input->param->name, *base = path_base(input->path);
    const void **known =
        map_slot(files->by_name, pool_printf(&files->pool, "%s/%s/%s", key, base, benchmark->name));
    const char *file = file_key(&files->pool, input->path);
    if (*known && strcmp(file_key(&files->pool, *known), file) != 0)
        return error_set(error,
                         "%s: %s: %s and %s have one name, by which results know a file; rename "
                         "one, or put them in benchmarks of different names",
                         benchmark->origin, key, (const char *)*known, input->path);
    *known = input->path;
    *map_slot(files->inputs, file) = OF_THIS_RUN;
    return 0;
}

static int note_files(struct files *files, const struct benchmark *benchmark, struct error *error)
{
    for (int i = 0; i < benchmark->defaults.count; i++)
        for (size_t k = 0; k < benchmark->axes[i].count; k++) {
            const struct setting *value = &benchmark->axes[i].values[k];
            if (value->path && value->param->type == PARAM_TARGET)
                files->has_outputs = true;
            else if (value->path && note_input(files, benchmark, value, error))
                return -1;
        }
    return 0;
}

static void note_named_files(struct files *files, const struct yaml_item *value)
{
    struct path_list found = {0};
    if (value->kind == ITEM_TEXT)
        path_find_sources(&files->pool, value->source->folder, value->text, &found,
                          &(struct error){0});
    for (size_t i = 0; i < found.count; i++) {
        const void **reader = map_slot(files->inputs, file_key(&files->pool, found.paths[i]));
        if (!*reader)
            *reader = pool_printf(&files->pool, "the config, at %s",
                                  yaml_item_place(&files->pool, value));
    }
    for (size_t i = 0; value->kind == ITEM_LIST && i < value->count; i++)
        note_named_files(files, value->items[i]);
}

/* What --only or --set keeps out of this run is still an input of the next. */
static void note_inputs_as_written(struct files *files, const struct yaml_item *keys)
{
    for (const struct workload *const *workload = workloads; *workload; workload++)
        for (const struct param *param = (*workload)->params; param->name; param++)
            if (param->type == PARAM_SOURCE && yaml_item_get(keys, param->name))
                note_named_files(files, yaml_item_get(keys, param->name));
}

static bool is_result_folder(struct files *files, const char *folder)
{
    return strcmp(file_key(&files->pool, folder), files->result_folder) == 0 ||
           (access(pool_printf(&files->pool, "%s/" MANIFEST_FILE, folder), F_OK) == 0 &&
            access(pool_printf(&files->pool, "%s/" JOURNAL_FILE, folder), F_OK) == 0);
}

/* Of this run or an earlier one. The patterns also hold what a later attempt or report adds. */
static bool belongs_to_results(struct files *files, const char *file)
{
    const char *const *own = WORDS("*.csv", MANIFEST_FILE, JOURNAL_FILE, CRASH_RECORD_FILE,
                                   PENDING_FILE, DRAFT_FILE, "report", "report/*");
    for (const char *slash = strchr(file + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        for (const char *const *pattern = own; *pattern; pattern++)
            if (fnmatch(*pattern, slash + 1, 0) == 0 &&
                is_result_folder(files,
                                 pool_printf(&files->pool, "%.*s", (int)(slash - file), file)))
                return true;
    return is_result_folder(files, file);
}

static int note_output(struct files *files, const struct plan_case *writer,
                       const struct setting *output, struct error *error)
{
    const char *file = file_key(&files->pool, output->path);
    const char *reader = *map_slot(files->inputs, file);
    if (reader)
        return error_set(error, "%s: %s: %s is an input of %s; choose another file", writer->origin,
                         output->param->name, output->path, reader);
    const void **first = map_slot(files->outputs, file);
    if (!*first && (belongs_to_results(files, output->path) ||
                    belongs_to_results(files, resolve(&files->pool, output->path))))
        return error_set(error, "%s: %s: %s belongs to a result folder; choose another file",
                         writer->origin, output->param->name, output->path);
    if (!*first)
        *first = memcpy(pool_zeroed(&files->pool, 1, sizeof *writer), writer, sizeof *writer);
    const bool grows_with_job =
        files->has_other_jobs && settings_scaling(&writer->settings) == SCALING_WEAK;
    if (grows_with_job ||
        !settings_same_answer(&((const struct plan_case *)*first)->settings, &writer->settings))
        return error_set(error,
                         "%s: %s: several problems would overwrite %s; give each problem a "
                         "benchmark and a file of its own",
                         writer->origin, output->param->name, output->path);
    return 0;
}

static int note_outputs(struct files *files, const struct plan_case *writer, struct error *error)
{
    for (int i = 0; i < writer->settings.count; i++) {
        const struct setting *value = &writer->settings.values[i];
        if (value->path && value->param->type == PARAM_TARGET &&
            note_output(files, writer, value, error))
            return -1;
    }
    return 0;
}

int clashes_check(const struct document *document, const struct benchmark_list *benchmarks,
                  const struct sweep *sweep, const struct plan_options *options,
                  struct error *error)
{
    struct files files = {{.error = error}, .has_other_jobs = options->study.count > 1};
    files.by_name = map_new(&files.pool);
    files.inputs = map_new(&files.pool);
    files.outputs = map_new(&files.pool);
    files.result_folder =
        options->result_folder ? file_key(&files.pool, options->result_folder) : "";
    if (options->config_path)
        *map_slot(files.inputs, file_key(&files.pool, options->config_path)) = OF_THIS_RUN;
    const struct plugin_list plugins = plugins_loaded();
    for (size_t i = 0; i < plugins.count; i++)
        *map_slot(files.inputs, file_key(&files.pool, plugins.files[i].path)) = OF_THIS_RUN;
    for (size_t i = 0; i < benchmarks->count && !error_status(error); i++)
        note_files(&files, benchmarks->items[i], error);
    for (size_t i = 0; files.has_outputs && i <= document->entry_count; i++)
        note_inputs_as_written(&files, i < document->entry_count ? document->entries[i]
                                                                 : document->defaults);
    for (size_t i = 0; files.has_outputs && i < sweep->count && !error_status(error); i++) {
        struct plan_case writer;
        sweep_get(sweep, i, &writer);
        note_outputs(&files, &writer, error);
    }
    scope_close(&files.pool);
    return error_status(error);
}
