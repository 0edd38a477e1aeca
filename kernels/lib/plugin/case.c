#include "kernels/lib/plugin/plugin.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "kernels/lib/process_gpu.h"

#define OUTSIDE_RUN ~(unsigned)SAMPLING_STEPS, "a set-up or a check"

static bool has_own_messages(const struct trial *trial)
{
    return settings_traits(trial->settings) & TRAIT_OWN_MESSAGES;
}

static void free_messages(void *comm)
{
    MPI_Comm_free(comm);
}

struct rb_case *plugin_case_open(struct trial *trial)
{
    struct rb_case *context = scope_new(trial->scope, sizeof *context);
    if (trial_agree(trial) || !context)
        return NULL;
    context->trial = trial;
    if (has_own_messages(trial)) {
        MPI_Comm_dup(trial->team->comm, &context->messages);
        scope_defer(trial->scope, free_messages, &context->messages);
    }
    return trial->plugin_case = context;
}

int plugin_require_all_or_none(struct trial *trial, bool is_called)
{
    if (has_own_messages(trial) && team_count(trial->team, is_called) % trial->team->size != 0)
        return error_skip(trial->error, "a rank has nothing to work on, and a variant with "
                                        "RB_USES_MPI would wait for it");
    return 0;
}

int rb_mpi_handle(struct rb_case *context)
{
    if (has_own_messages(context->trial))
        return MPI_Comm_c2f(context->messages);
    error_set(context->trial->error,
              "rb_mpi_comm needs RB_USES_MPI in the flags, or uses_mpi=True in Python");
    return MPI_Comm_c2f(MPI_COMM_SELF); /* the plug-in goes on until it returns */
}

rb_stream plugin_stream(const struct trial *trial)
{
    return trial->gpu ? gpu_current()->streams[STREAM_COMPUTE] : NULL;
}

void plugin_synchronize(const struct rb_case *context)
{
    const struct trial *trial = context->trial;
    if (trial->gpu &&
        (context->step != STEP_RUN || trial->settings->variant->code->flags & RB_SYNCHRONOUS))
        gpu_synchronize_device();
}

void plugin_enter(struct rb_case *context, enum plugin_step step)
{
    context->step = step;
    plugin_synchronize(context);
}

int plugin_leave(struct rb_case *context, const struct plugin_code *code)
{
    const struct trial *trial = context->trial;
    const char *cause = trial->gpu && code->launch_error ? code->launch_error() : NULL;
    if (cause)
        error_set(trial->error, "a kernel launch or CUDA call of the plug-in: %s", cause);
    plugin_synchronize(context);
    return error_status(trial->error);
}

int plugin_require_step(struct rb_case *context, const char *call, unsigned steps,
                        const char *where)
{
    return context->step & steps ? 0
                                 : error_set(context->trial->error, "%s is for %s", call, where);
}

void *plugin_alloc(struct rb_case *context, struct gpu *gpu, size_t bytes, const char *name)
{
    struct trial *trial = context->trial;
    /* Any buffer of a plug-in's workload may hold what its check reads. */
    const enum watch_role role = trial->settings->workload->code ? WATCH_STATE : WATCH_SCRATCH;
    void *memory = gpu == trial->gpu && context->step != STEP_CHECK
                       ? watch_alloc(trial, (struct watched){role, .bytes = bytes, .name = name})
                       : scope_alloc(trial->scope, gpu, 1, bytes);
    if (context->step == STEP_CHECK)
        context->bytes_of_checks += bytes;
    if (memory)
        memory_set(gpu, memory, 0, bytes);
    plugin_synchronize(context);
    return memory;
}

static struct setting setting_of_type(struct rb_case *context, const char *name,
                                      enum param_type type, const char *kind)
{
    const struct setting *setting = setting_find(context->trial->settings, name);
    if (setting && setting->param->type == type)
        return *setting;
    error_set(context->trial->error, "rb_param_%s: the case has no %s named '%s'", kind, kind,
              name);
    /* The plug-in goes on until it returns, and may divide by the value. */
    return (struct setting){.word = -1, .count = 1, .real = 1};
}

int64_t rb_param_count(struct rb_case *context, const char *name)
{
    return setting_of_type(context, name, PARAM_COUNT, "count").count;
}

double rb_param_real(struct rb_case *context, const char *name)
{
    return setting_of_type(context, name, PARAM_REAL, "real").real;
}

const char *rb_param_word(struct rb_case *context, const char *name)
{
    const struct setting setting = setting_of_type(context, name, PARAM_WORD, "word");
    return setting.word < 0 ? "" : setting.param->words[setting.word];
}

char *plugin_one_line(char *text)
{
    char *end = text;
    for (char *letter = text; *letter; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = ' ';
        else
            end = letter + 1;
    *end = '\0';
    return text;
}

#define DEFINE_ENDING(name, kind)                                                                  \
    void name(struct rb_case *context, const char *format, ...)                                    \
    {                                                                                              \
        char reason[ERROR_TEXT_SIZE];                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(reason, sizeof reason, format, arguments);                                       \
        va_end(arguments);                                                                         \
        error_raise(context->trial->error, kind, "%s", plugin_one_line(reason));                   \
    }

/* A variant that says so is free to refuse a size that no config asked for. */
DEFINE_ENDING(rb_fail, context->trial->is_ragged ? ERROR_SKIPPED : ERROR_FAILED)
DEFINE_ENDING(rb_skip, ERROR_SKIPPED)

void *rb_alloc(struct rb_case *context, size_t bytes)
{
    return plugin_require_step(context, __func__, OUTSIDE_RUN)
               ? NULL
               : plugin_alloc(context, context->trial->gpu, bytes, "a buffer of rb_alloc");
}

void *rb_alloc_host(struct rb_case *context, size_t bytes)
{
    return plugin_require_step(context, __func__, OUTSIDE_RUN)
               ? NULL
               : plugin_alloc(context, HOST, bytes, "a buffer of rb_alloc_host");
}

void rb_defer(struct rb_case *context, void (*release)(void *), void *object)
{
    plugin_require_step(context, __func__, OUTSIDE_RUN);
    scope_defer(context->trial->scope, release, object);
}

void rb_copy(struct rb_case *context, void *target, const void *source, size_t bytes)
{
    if (error_status(context->trial->error)) /* one of the two may be a failed allocation */
        return;
    plugin_synchronize(context);
    memory_read(context->trial->gpu, target, source, bytes);
}
