/* Where a plug-in's declarations go: a workload's adapter passes them to the harness. */
#pragma once

#include <rankbench/plugin.h>

#include "kernels/lib/checks.h"
#include "kernels/workload.h"

/* An adapter casts it back to the type that it was given as. */
typedef void (*plugin_function)(void);

/* What a plug-in gave for one variant or workload. */
struct plugin_code {
    plugin_function setup, run, reset, check;
    unsigned flags;
    double memory_per_size;
    const char *(*launch_error)(void); /* NULL unless nvcc compiled the plug-in */
    bool has_label;                    /* another build of the plug-in may be loaded too */
    /* Of a variant whose workload another build has added first: its own build's steps. */
    const struct plugin_code *workload;
};

/* NULL for a built-in workload. */
static inline const struct plugin_code *plugin_workload_code(const struct settings *settings)
{
    const struct plugin_code *variant = settings->variant->code;
    return variant && variant->workload ? variant->workload : settings->workload->code;
}

/* How the plug-ins' variants of one kind are run. */
struct variant_adapter {
    const char *built_in;        /* the workload that it is for; NULL for any of a plug-in */
    const char *const *declared; /* of `dtype` and `op`, those whose values a variant must list */
    unsigned flags;              /* that a variant may have, besides those of any kind */
    int (*setup)(struct trial *trial);
    int (*prepare)(struct trial *trial); /* for a variant that has a set-up */
    void (*run)(struct trial *trial);
    unsigned implied_flags; /* that every variant has */
};

struct rb_plugin {
    void (*add_variant)(struct rb_plugin *plugin, const char *workload,
                        const struct rb_variant *declared, const struct variant_adapter *adapter,
                        struct plugin_code code);
    /* `steps` has the functions and the size of the state. */
    void (*add_workload)(struct rb_plugin *plugin, const struct rb_workload *declared,
                         const struct workload *steps);
};

/* A trial as a plug-in sees it, and what surrounds each call into a plug-in. */

/* Masks, so that a call can name those in which it is allowed. */
enum plugin_step {
    STEP_WORKLOAD_SETUP = 1,
    STEP_VARIANT_SETUP = 2,
    STEP_RESET = 4,
    STEP_RUN = 8,
    STEP_CHECK = 16,
};

struct plugin_buffer {
    struct plugin_buffer *next;
    void *memory;
    size_t bytes;
};

/* Between samples the ranks do not agree on errors, so none may wait for such an agreement. */
enum { SAMPLING_STEPS = STEP_RESET | STEP_RUN };

struct rb_case {
    struct trial *trial;
    enum plugin_step step;
    MPI_Comm messages; /* a copy of the team's, under RB_USES_MPI */
    struct plugin_buffer *comm_buffers;
    struct rb_exchange *open_exchange; /* begun and not ended */

    size_t bytes_of_checks; /* that a workload's check has allocated, in all its calls */
    bool has_expectations;
    struct deviation worst;
    char worst_array[64];
};

/* Collective. Sets trial->plugin_case, and returns it. NULL on failure. */
struct rb_case *plugin_case_open(struct trial *trial);

/* Collective. Skips a case whose plug-in sends messages, if only some ranks would call it. */
int plugin_require_all_or_none(struct trial *trial, bool is_called);

/* The stream for a plug-in's arguments; NULL on the host. */
rb_stream plugin_stream(const struct trial *trial);

/* Zeroed. In the variant's space it is watched, and has guards that a reason calls `name`. */
void *plugin_alloc(struct rb_case *context, struct gpu *gpu, size_t bytes, const char *name);

/* A plug-in's text without line breaks or escape codes, in place. */
char *plugin_one_line(char *text);

/* Fails the case unless it is in one of `steps`, which are `where`. */
int plugin_require_step(struct rb_case *context, const char *call, unsigned steps,
                        const char *where);

/* Orders the plug-in's work with ours, wherever it need not keep to the stream. */
void plugin_synchronize(const struct rb_case *context);

/* After a step of a plug-in's workload, on every rank: fails a step that left others waiting. */
int plugin_end_communication(struct rb_case *context);

void plugin_enter(struct rb_case *context, enum plugin_step step);
int plugin_leave(struct rb_case *context, const struct plugin_code *code);

/* Calls `code->function(args)`, and gives the trial's error status. */
#define PLUGIN_CALL(step, code, function, args)                                                    \
    (plugin_enter((args)->context, step), ((void (*)(__typeof__(args)))(code)->function)(args),    \
     plugin_leave((args)->context, code))
