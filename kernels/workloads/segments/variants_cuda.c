/* The GPU variants of segments. `tuned` makes the public call, as a user's program does. */
#include "kernels/lib/process_gpu.h"
#include "kernels/workloads/segments/segments.h"

int segments_prepare_tuned(struct trial *trial)
{
    return workspace_prepare(&((struct segments_state *)trial->state)->workspace, trial->scope);
}

void segments_run_tuned(struct trial *trial)
{
    const struct segments_state *state = trial->state;
    const struct rb_segments task = segments_public(state);
    RB_TRY(gpu_current(), rb_reduce_segments(&task, &state->workspace, trial_stream(trial)));
}

void segments_run_groups(struct trial *trial)
{
    const struct rb_segments task = segments_public(trial->state);
    segments_by_groups(&task, trial->settings->variant->method);
}

/* cub: the set-up times each way that CUB has for the shape, and keeps the fastest. */

enum { MAX_CALLS = 128, TIMINGS = 3 };

static void reduce_one_by_one(const struct trial *trial)
{
    const struct segments_problem *problem = trial->problem;
    const struct segments_state *state = trial->state;
    for (int64_t i = 0; i < problem->list.segments.count; i++) {
        const struct span elements = cuts_span(problem->list.cuts, i);
        struct reduce_task one = state->task;
        one.count = elements.count;
        one.x = (char *)one.x + (size_t)elements.first * dtype_size(one.dtype);
        one.result = (char *)one.result + (size_t)i * dtype_size(one.accumulator);
        one.index = one.index ? one.index + i : NULL;
        reduce_cub(&one, &state->cub.whole);
    }
}

void segments_run_cub(struct trial *trial)
{
    struct segments_state *state = trial->state;
    const struct rb_segments task = segments_public(state);
    if (state->cub.way == CUB_ONE_BY_ONE)
        reduce_one_by_one(trial);
    else
        segments_by_cub(&task, state->cub.way, state->cub.scratch, &state->cub.scratch_bytes);
}

static bool suits(const struct trial *trial, enum cub_way way)
{
    const struct segments_problem *problem = trial->problem;
    const struct rb_segments task = segments_public(trial->state);
    if (way != CUB_ONE_BY_ONE)
        return cub_form_suits(way, &task, problem->longest);
    if (task.segments > MAX_CALLS || reduce_cub_why_not(task.op))
        return false;
    /* For these, reduce_cub gives another result for no elements than an empty segment has. */
    const bool needs_elements = op_has_index(task.op) || task.op == RB_OP_MAXABS ||
                                (task.type == RB_I32 && !op_is_sum(task.op));
    for (int64_t i = 0; i < task.segments && needs_elements; i++)
        if (cuts_span(problem->list.cuts, i).count == 0)
            return false;
    return true;
}

static double time_way(struct trial *trial, struct gpu_timer *timer)
{
    double fastest = INFINITY;
    segments_run_cub(trial);
    for (int i = 0; i < TIMINGS; i++) {
        gpu_timer_evict(timer);
        gpu_timer_start(timer);
        segments_run_cub(trial);
        fastest = fmin(fastest, gpu_timer_stop_us(timer));
    }
    return fastest;
}

static void alloc_scratch(struct trial *trial)
{
    struct cub_segments *cub = &((struct segments_state *)trial->state)->cub;
    const struct rb_segments task = segments_public(trial->state);
    for (enum cub_way form = 0; form < CUB_ONE_BY_ONE; form++) {
        size_t bytes = 1;
        if (suits(trial, form))
            segments_by_cub(&task, form, NULL, &bytes);
        cub->scratch_bytes = bytes > cub->scratch_bytes ? bytes : cub->scratch_bytes;
    }
    cub->scratch = scope_alloc(trial->scope, gpu_current(), 1, cub->scratch_bytes);
    strategy_prepare_cub(&cub->whole, trial->scope);
}

int segments_prepare_cub(struct trial *trial)
{
    struct segments_state *state = trial->state;
    state->keeps_nan = false;
    alloc_scratch(trial);
    struct scope timing = {.error = trial->error};
    struct gpu_timer *timer = gpu_timer_create(&timing, true);
    double least = INFINITY;
    enum cub_way best = CUB_NO_HINT;
    for (enum cub_way way = 0; way <= CUB_ONE_BY_ONE && !error_status(trial->error); way++) {
        state->cub.way = way;
        const double time = suits(trial, way) ? time_way(trial, timer) : INFINITY;
        best = time < least ? way : best;
        least = fmin(least, time);
    }
    scope_close(&timing);
    state->cub.way = best;
    if (least == INFINITY && !error_status(trial->error))
        return error_skip(trial->error, "this CUB counts the elements of segments in 32 bits");
    return error_status(trial->error);
}
