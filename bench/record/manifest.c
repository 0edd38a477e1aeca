#include "bench/record/manifest.h"

#include <errno.h>
#include <time.h>

#include "bench/config/plan.h"
#include "bench/config/plugin_list.h"
#include "bench/exit.h"
#include "bench/place/toolkit.h"
#include "bench/record/environment.h"
#include "bench/text/tree.h"
#include "bench/version.h"
#include "kernels/distributed/connection.h"

enum { FORMAT = 1 };

static const struct {
    const char *key, *variable;
} SLURM_FACTS[] = {
    {"job_id", "SLURM_JOB_ID"},        {"job_name", "SLURM_JOB_NAME"},
    {"cluster", "SLURM_CLUSTER_NAME"}, {"partition", "SLURM_JOB_PARTITION"},
    {"account", "SLURM_JOB_ACCOUNT"},  {"node_list", "SLURM_JOB_NODELIST"},
};

static void emit_text(void *map, const char *key, const char *text)
{
    tree_text(*(struct branch *)map, key, text);
}

static void describe_start(struct branch map)
{
    const time_t now = time(NULL);
    struct tm utc;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    tree_text(map, "started", text);
}

static bool list_has(struct branch list, const char *text)
{
    for (int i = 0; i < tree_length(list); i++)
        if (strcmp(tree_value(tree_item(list, i)), text) == 0)
            return true;
    return false;
}

static void describe_defaults(struct branch defaults, struct branch methods,
                              const struct workload *workload, int ranks)
{
    const struct branch map = tree_map(defaults, workload->name);
    struct settings settings;
    settings_init(&settings, workload, &workload->variants[0], ranks);
    for (int i = 0; i < settings.count; i++) {
        struct setting *setting = &settings.values[i];
        const struct param *param = setting->param;
        char text[SETTING_TEXT_SIZE];
        setting->unused = false;
        if (param->role != ROLE_SAMPLING && !param->size_in_bytes)
            tree_text(map, param->name, setting_format(setting, text));
        if (param->role == ROLE_METHOD && !list_has(methods, param->name))
            tree_text(methods, NULL, param->name);
    }
}

static void describe_traits(struct branch owner, unsigned traits)
{
    const struct branch list = tree_list(owner, "traits");
    const char *const *words = TRAIT_WORDS;
    for (int bit = 0; words[bit]; bit++)
        if (traits >> bit & 1)
            tree_text(list, NULL, words[bit]);
}

static void describe_workload(struct branch map, const struct workload *workload)
{
    tree_text(map, "description", workload->help);
    tree_text(map, "size_unit", workload->size_unit ? workload->size_unit : "elements");
    tree_text(map, "run_name", workload->run_name ? workload->run_name : "run");
    if (workload->iteration_name)
        tree_text(map, "iteration_name", workload->iteration_name);
    tree_text(map, "baseline", workload->baseline);
    describe_traits(map, workload->traits);
    const struct branch variants = tree_map(map, "variants");
    for (const struct variant *variant = workload->variants; variant->name; variant++) {
        const struct branch entry = tree_map(variants, variant->name);
        tree_text(entry, "description", variant->help);
        describe_traits(entry, variant->traits);
    }
}

static void describe_parameters(struct branch root, const struct plan *plan, int ranks)
{
    const struct branch parameters = tree_list(root, "parameters");
    const struct branch methods = tree_list(root, "method_parameters");
    const struct branch defaults = tree_map(root, "defaults");
    const struct branch declared = tree_map(root, "workloads");
    tree_text(parameters, NULL, "variant");
    tree_text(methods, NULL, "variant");
    for (const char *const *name = plan->columns; *name; name++)
        tree_text(parameters, NULL, *name);
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_case planned;
        plan_get(plan, i, &planned);
        const struct workload *workload = planned.settings.workload;
        if (tree_find(defaults, workload->name).id)
            continue;
        describe_defaults(defaults, methods, workload, ranks);
        describe_workload(tree_map(declared, workload->name), workload);
    }
}

static void describe_software(struct branch root)
{
    struct branch build = tree_map(root, "build"), libraries = tree_map(root, "libraries");
    version_describe(emit_text, &build);

    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(mpi, &length);
    mpi[strcspn(mpi, ",\n")] = '\0';
    tree_text(libraries, "mpi", mpi);
    gpu_versions(emit_text, &libraries);
    for (int id = 0; id < TRANSPORTS; id++) {
        const struct transport *transport = transport_find(id, &(struct error){0});
        char version[40];
        if (!transport || !transport->version)
            continue;
        transport->version(version, sizeof version);
        emit_text(&libraries, TRANSPORT_WORDS[id], version);
    }
}

static void describe_devices(struct branch devices, const struct job *job)
{
    for (int rank = 0; job->has_gpu && rank < job->team.size; rank++) {
        if (job_joins_gpu(job, rank))
            continue;
        const struct gpu_info *gpu = &job->places[rank].gpu;
        const struct branch device = tree_map(devices, NULL);
        tree_text(device, "host", job->places[rank].host);
        tree_text(device, "name", gpu->name);
        tree_text(device, "uuid", gpu->uuid);
        tree_text(device, "bus_id", gpu->bus_id);
        tree_count(device, "capability", gpu->capability);
        tree_count(device, "memory_bytes", gpu->memory_bytes);
        tree_count(device, "l2_bytes", gpu->l2_bytes);
        tree_count(device, "clock_mhz", gpu->clock_mhz);
    }
}

static void describe_slurm(struct branch slurm)
{
    for (size_t i = 0; i < COUNT_OF(SLURM_FACTS); i++) {
        const char *value = getenv(SLURM_FACTS[i].variable);
        if (value)
            tree_text(slurm, SLURM_FACTS[i].key, value);
    }
}

static void describe_config(struct branch root, const struct plan *plan)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = must(open_memstream(&text, &size));
    plan_write_config(plan, false, file);
    fclose(file);

    yaml_document_t config;
    file = must(fmemopen(text, size, "r"));
    if (tree_load(&config, file)) {
        tree_copy(root, "config", (struct branch){&config, TREE_ROOT});
        yaml_document_delete(&config);
    } else {
        tree_text(root, "config", text); /* a path in it is no UTF-8 */
    }
    fclose(file);
    free(text);
}

/* `arguments` are the command's, its name first, then NULL. The list of attempts is left empty. */
static void describe_run(struct branch root, const struct job *job, const struct plan *plan,
                         char *const *arguments)
{
    tree_count(root, "format", FORMAT);
    tree_text(root, "name", plan->name);
    const struct branch command = tree_list(root, "command");
    tree_text(command, NULL, program_invocation_name);
    for (; *arguments; arguments++)
        tree_text(command, NULL, *arguments);
    describe_start(root);
    tree_count(root, "job_ranks", job->team.size);
    tree_count(root, "nodes", job_extent(job, job->team.size).nodes);
    tree_count(root, "planned_cases", (int64_t)plan->count);
    describe_parameters(root, plan, job->team.size);
    describe_software(root);
    plugin_list_write(root, true);
    describe_devices(tree_list(root, "devices"), job);
    tree_text(root, "cpu", job->places[0].cpu_model);
    describe_slurm(tree_map(root, "slurm"));
    environment_describe(tree_map(root, "environment"));
    tree_list(root, "attempts");
    describe_config(root, plan);
}

/* Adds the attempt that starts now to a list of attempts. */
static void describe_attempt(struct branch attempts, const struct job *job)
{
    const int number = tree_length(attempts);
    const struct branch attempt = tree_map(attempts, NULL);
    tree_count(attempt, "attempt", number);
    describe_start(attempt);
    const struct branch hosts = tree_list(attempt, "hosts");
    for (int rank = 0, listed = 0; rank < job->team.size; rank++)
        if (job->places[rank].node == listed) {
            tree_text(hosts, NULL, job->places[rank].host);
            listed++;
        }
    const char *slurm_job = getenv("SLURM_JOB_ID");
    tree_text(attempt, "slurm_job", slurm_job ? slurm_job : "");
}

static const char *gpu_name(struct branch devices, int index)
{
    if (index >= tree_length(devices))
        return "no GPU";
    return tree_value(tree_find(tree_item(devices, index), "name"));
}

/* The name of a GPU in `devices` that is not in `others`, or NULL. */
static const char *gpu_not_among(struct branch devices, struct branch others)
{
    for (int i = 0; i == 0 || i < tree_length(devices); i++) {
        bool found = false;
        for (int j = 0; !found && (j == 0 || j < tree_length(others)); j++)
            found = strcmp(gpu_name(devices, i), gpu_name(others, j)) == 0;
        if (!found)
            return gpu_name(devices, i);
    }
    return NULL;
}

static int check_gpus(struct branch then, struct branch now, struct error *error)
{
    const char *lost = gpu_not_among(then, now), *gained = gpu_not_among(now, then);
    if (!lost && !gained)
        return 0;
    return error_set(error, "its kind of GPU differs (%s then, %s now)",
                     lost ? lost : gpu_name(then, 0), gained ? gained : gpu_name(now, 0));
}

static int check_key(struct branch then, struct branch now, const char *key, const char *what,
                     struct error *error)
{
    const struct branch was = tree_find(then, key), is = tree_find(now, key);
    if (tree_equal(is, was))
        return 0;
    if (*tree_value(is))
        return error_set(error, "its %s differs (%s then, %s now)", what, tree_value(was),
                         tree_value(is));
    return error_set(error, "its %s differs (see `%s` in its " MANIFEST_FILE ")", what, key);
}

/* Another list of files is another config. */
static void check_plugins(struct branch then, struct branch now, struct error *error)
{
    for (int i = 0; i < tree_length(then) && i < tree_length(now); i++) {
        const struct branch was = tree_item(then, i), is = tree_item(now, i);
        if (tree_equal(tree_find(is, "file"), tree_find(was, "file")) &&
            !tree_equal(tree_find(is, "hash"), tree_find(was, "hash")))
            error_set(error, "its plug-in differs: %s has changed (its hash was %s, and is %s)",
                      tree_value(tree_find(is, "file")), tree_value(tree_find(was, "hash")),
                      tree_value(tree_find(is, "hash")));
    }
}

static int check_same_run(struct branch then, struct branch now, const struct inputs *inputs,
                          struct error *error)
{
    if (tree_length(tree_find(then, "attempts")) < 0)
        return error_set(error, "its " MANIFEST_FILE " lists no attempts");
    /* The first difference is kept, so causes come before their effects. */
    check_key(then, now, "format", "format", error);
    check_key(then, now, "build", "build", error);
    check_key(then, now, "job_ranks", "rank count", error);
    check_gpus(tree_find(then, "devices"), tree_find(now, "devices"), error);
    check_plugins(tree_find(then, "plugins"), tree_find(now, "plugins"), error);
    check_key(then, now, "config", "config", error);
    check_key(then, now, "planned_cases", "number of cases", error);
    const struct branch recorded = tree_find(then, "inputs"); /* the first release has none */
    if (recorded.id)
        inputs_check_recorded(inputs, recorded, error);
    return error_status(error);
}

static int load_same_run(yaml_document_t *manifest, const struct folder *folder, struct branch now,
                         const struct inputs *inputs, struct error *error)
{
    FILE *file = folder_read(folder, MANIFEST_FILE, error);
    if (file && !tree_load(manifest, file))
        error_set(error, "its " MANIFEST_FILE " is not the YAML that run wrote");
    else if (file && check_same_run((struct branch){manifest, TREE_ROOT}, now, inputs, error))
        yaml_document_delete(manifest);
    if (file)
        fclose(file);
    return error_status(error) ? error_prefix(error, "cannot resume %s: ", folder->path) : 0;
}

int manifest_open(yaml_document_t *manifest, const struct folder *folder, const struct job *job,
                  const struct plan *plan, const struct inputs *inputs, char *const *arguments,
                  struct error *error)
{
    yaml_document_t current;
    const struct branch now = tree_begin(folder->has_run ? &current : manifest);
    describe_run(now, job, plan, arguments);
    inputs_describe(inputs, tree_list(now, "inputs"));
    if (!folder->has_run)
        return 0;
    const int status = load_same_run(manifest, folder, now, inputs, error);
    yaml_document_delete(&current);
    return status;
}

int manifest_add_attempt(yaml_document_t *manifest, const struct folder *folder,
                         const struct job *job, struct error *error)
{
    const struct branch root = {manifest, TREE_ROOT}, attempts = tree_find(root, "attempts");
    const int attempt = tree_length(attempts);
    describe_attempt(attempts, job);
    /* Only now, so that a resumed folder's record is cleaned too. */
    environment_withhold_secrets(tree_find(root, "environment"));
    FILE *draft = folder_draft(folder, error);
    if (!draft)
        return -1;
    tree_dump(manifest, draft);
    return folder_publish(folder, draft, MANIFEST_FILE, error) ? -1 : attempt;
}
