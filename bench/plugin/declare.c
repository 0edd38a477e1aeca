#include "bench/plugin/declare.h"

#include <string.h>

#include "bench/config/settings.h"
#include "bench/config/words.h"
#include "bench/plugin/params.h"

enum { FLAGS_OF_ANY_VARIANT = RB_SYNCHRONOUS | RB_USES_MPI };

/* This build's steps for a workload that another build has added. */
struct own_steps {
    const char *workload;
    const struct plugin_code *code;
};

struct declarer {
    struct rb_plugin plugin; /* first, so that a pointer to it is one to the whole */
    struct scope *pool;
    const struct rb_plugin_entry *entry;
    const char *file_name, *label;
    struct error *error;
    int variant_count;
    struct own_steps *own_steps;
    size_t own_steps_count;
};

/* In the place of the workload of that name, or else last. The built-in tables are constants. */
static void publish(struct scope *pool, const struct workload *workload)
{
    const struct workload **list = NULL;
    size_t count = 0;
    struct workload *copy = memcpy(pool_zeroed(pool, 1, sizeof *copy), workload, sizeof *copy);
    bool is_new = true;
    for (const struct workload *const *old = workloads; *old; old++) {
        const bool is_replaced = (*old)->name == workload->name;
        POOL_APPEND(pool, list, count, is_replaced ? copy : *old);
        is_new &= !is_replaced;
    }
    if (is_new)
        POOL_APPEND(pool, list, count, copy);
    POOL_APPEND(pool, list, count, NULL);
    workloads = list;
}

static const char *help_of(const struct declarer *declarer, const char *declared)
{
    return declared ? plugin_text(declarer->pool, declared)
                    : pool_printf(declarer->pool, "from %s", declarer->file_name);
}

static const char *free_name(const struct declarer *declarer, const char *text,
                             const char *const *taken)
{
    const char *name = plugin_name(declarer->pool, text, "its name", declarer->error);
    if (name && word_find(taken, name) >= 0)
        error_set(declarer->error, "the name is taken");
    return error_status(declarer->error) ? NULL : name;
}

static const struct plugin_code *keep_code(const struct declarer *declarer, struct plugin_code code,
                                           unsigned allowed_flags)
{
    if (code.flags & ~allowed_flags)
        error_set(declarer->error, "it has a flag that is not for its kind");
    code.launch_error = declarer->entry->launch_error;
    code.has_label = declarer->label;
    return memcpy(pool_zeroed(declarer->pool, 1, sizeof code), &code, sizeof code);
}

static const struct plugin_code *keep_steps(const struct declarer *declarer,
                                            const struct rb_workload *declared)
{
    if (!declared->setup || !declared->default_size)
        error_set(declarer->error, "it needs a setup and a default_size");
    const struct plugin_code code = {
        .setup = (plugin_function)declared->setup,
        .reset = (plugin_function)declared->reset,
        .check = (plugin_function)declared->check,
        .flags = declared->flags,
        .memory_per_size = fmax(declared->memory_per_size, 0),
    };
    return keep_code(declarer, code, RB_COMMUNICATES | RB_MEMORY_BOUND | RB_USES_MPI);
}

static int read_workload(const struct declarer *declarer, const struct rb_workload *declared,
                         struct workload *workload)
{
    struct scope *pool = declarer->pool;
    struct error *error = declarer->error;
    if (!(workload->name = free_name(declarer, declared->name, workload_names(pool))))
        return -1;
    workload->code = keep_steps(declarer, declared);
    if (error_status(error))
        return -1;
    workload->help = help_of(declarer, declared->help);
    workload->size_unit = plugin_text(pool, declared->size_unit ? declared->size_unit : "elements");
    workload->traits = TRAIT_PLUGIN | (declared->flags & RB_COMMUNICATES ? TRAIT_COMMUNICATES : 0) |
                       (declared->flags & RB_USES_MPI ? TRAIT_OWN_MESSAGES : 0);
    workload->bound_by_memory = declared->flags & RB_MEMORY_BOUND;
    workload->variants = pool_zeroed(pool, 1, sizeof *workload->variants);

    params_append(pool, workload,
                  (struct param)SIZE_PARAM(declared->default_size, workload->size_unit), error);
    if (declared->dtypes) {
        struct param dtype = DTYPE_PARAM("f64");
        if (!(dtype.words =
                  plugin_words(pool, declared->dtypes, WORDS_OF(EACH_DTYPE), "the dtypes", error)))
            return -1;
        dtype.default_text = dtype.words[0];
        params_append(pool, workload, dtype, error);
    }
    if (!error_status(error))
        params_declare(pool, workload, declared->params, ROLE_PROBLEM, error);
    return error_status(error);
}

/* The workload of that name, if it may be from another build of this plug-in. */
static const struct workload *from_other_build(const struct declarer *declarer, const char *name)
{
    const int index = word_find(workload_names(declarer->pool), name ? name : "");
    const struct plugin_code *code = index < 0 ? NULL : workloads[index]->code;
    return code && (code->has_label || declarer->label) ? workloads[index] : NULL;
}

/* The builds share the workload's keys and ranking, but each variant runs on its own build's
 * steps, whose state it knows. */
static int join_workload(struct declarer *declarer, const struct workload *workload,
                         const struct rb_workload *declared)
{
    const struct own_steps own = {workload->name, keep_steps(declarer, declared)};
    if (declared->flags != workload->code->flags)
        error_set(declarer->error, "its flags differ from those of the other build");
    POOL_APPEND(declarer->pool, declarer->own_steps, declarer->own_steps_count, own);
    return error_status(declarer->error);
}

static void add_workload(struct rb_plugin *plugin, const struct rb_workload *declared,
                         const struct workload *steps)
{
    struct declarer *declarer = (struct declarer *)plugin;
    struct workload workload = *steps;
    if (error_status(declarer->error))
        return;
    const struct workload *earlier = from_other_build(declarer, declared->name);
    if (earlier ? join_workload(declarer, earlier, declared)
                : read_workload(declarer, declared, &workload))
        error_prefix(declarer->error, "workload '%.80s': ", declared->name ? declared->name : "");
    else if (!earlier)
        publish(declarer->pool, &workload);
}

static const struct support *read_supports(const struct declarer *declarer,
                                           const struct workload *workload,
                                           const struct rb_variant *declared,
                                           const struct variant_adapter *adapter)
{
    struct scope *pool = declarer->pool;
    const struct {
        const char *param, *words;
    } lists[] = {{"dtype", declared->dtypes}, {"op", declared->ops}};
    struct support *supports = pool_zeroed(pool, COUNT_OF(lists) + 1, sizeof *supports);
    for (size_t i = 0, count = 0; i < COUNT_OF(lists); i++) {
        const char *name = lists[i].param, *text = lists[i].words;
        const struct param *param = workload_param(workload, name);
        if (!text && word_find(adapter->declared, name) < 0)
            continue;
        if (!param || param->type != PARAM_WORD) {
            error_set(declarer->error, "it lists %ss, and %s has none", name, workload->name);
            break;
        }
        supports[count++] = (struct support){
            name,
            plugin_words(pool, text, param->words, pool_printf(pool, "the %ss", name),
                         declarer->error),
            pool_printf(pool, "the variant supports only %s %s", name, text ? text : "")};
    }
    return supports;
}

static void append_variant(struct scope *pool, struct workload *workload, struct variant variant)
{
    struct variant *table = NULL;
    size_t count = 0;
    for (const struct variant *old = workload->variants; old->name; old++)
        POOL_APPEND(pool, table, count, *old);
    POOL_APPEND(pool, table, count, variant);
    POOL_APPEND(pool, table, count, (struct variant){0});
    workload->variants = table;
    if (!workload->baseline)
        workload->baseline = variant.name;
}

static int read_variant(const struct declarer *declarer, struct workload *workload,
                        const struct rb_variant *declared, const struct variant_adapter *adapter,
                        struct plugin_code code)
{
    struct scope *pool = declarer->pool;
    struct error *error = declarer->error;
    const char *labelled = declarer->label && declared->name
                               ? pool_printf(pool, "%s.%s", declarer->label, declared->name)
                               : declared->name;
    const char *name = free_name(declarer, labelled, variant_names(pool, workload));
    if (!name)
        return -1;
    if (!adapter->built_in && !workload->code)
        return error_set(error, "rb_add_variant is for a plug-in's workload, and %s is built in",
                         workload->name);
    if (declared->space != RB_GPU && declared->space != RB_HOST)
        return error_set(error, "its space must be RB_GPU or RB_HOST");
    if (!code.run)
        return error_set(error, "it needs a function to run");
    code.flags = declared->flags | adapter->implied_flags;
    for (size_t i = 0; i < declarer->own_steps_count; i++)
        if (declarer->own_steps[i].workload == workload->name)
            code.workload = declarer->own_steps[i].code;
    struct variant variant = {
        .name = name,
        .help = help_of(declarer, declared->help),
        .traits = TRAIT_PLUGIN | (declared->space == RB_GPU ? TRAIT_GPU : 0) |
                  (code.flags & RB_SYNCHRONOUS ? TRAIT_WAITS_FOR_HOST : 0) |
                  (code.flags & RB_USES_MPI ? TRAIT_OWN_MESSAGES : 0),
        .setup = adapter->setup,
        .prepare = code.setup ? adapter->prepare : NULL,
        .run = adapter->run,
        .code = keep_code(declarer, code, adapter->flags | FLAGS_OF_ANY_VARIANT),
        .supports = read_supports(declarer, workload, declared, adapter),
    };
    if (!error_status(error))
        variant.own_params = params_declare(pool, workload, declared->params, ROLE_METHOD, error);
    append_variant(pool, workload, variant);
    return error_status(error);
}

static void add_variant(struct rb_plugin *plugin, const char *workload_name,
                        const struct rb_variant *declared, const struct variant_adapter *adapter,
                        struct plugin_code code)
{
    struct declarer *declarer = (struct declarer *)plugin;
    if (error_status(declarer->error))
        return;
    const char *const *names = workload_names(declarer->pool);
    const int index = word_find(names, workload_name ? workload_name : "");
    if (index < 0) {
        word_refuse(names, workload_name ? workload_name : "", "a workload", declarer->error);
    } else {
        struct workload workload = *workloads[index];
        if (read_variant(declarer, &workload, declared, adapter, code) == 0)
            publish(declarer->pool, &workload);
    }
    if (error_status(declarer->error))
        error_prefix(declarer->error, "variant '%.80s': ", declared->name ? declared->name : "");
    declarer->variant_count++;
}

int declare_plugin(struct scope *pool, const struct rb_plugin_entry *entry, const char *file_name,
                   const char *label, struct error *error)
{
    struct declarer declarer = {{add_variant, add_workload}, pool, entry, file_name, label, error};
    entry->declare(&declarer.plugin);
    for (const struct workload *const *workload = workloads; *workload; workload++)
        if (!(*workload)->variants->name)
            error_set(error, "workload '%s' has no variant; call rb_add_variant",
                      (*workload)->name);
    if (declarer.variant_count == 0)
        error_set(error, "it adds nothing; call rb_add_reduce or another rb_add_ function");
    return error_status(error);
}
