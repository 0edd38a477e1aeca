/* segments: one number from each segment of an array, such as each row of a tensor. */
#include "kernels/workloads/segments/segments.h"

struct segments_shape segments_shape_of(const struct settings *settings)
{
    const int64_t size = settings_global_size(settings);
    const int64_t length = min_i64(setting_count(settings, "length"), size);
    return (struct segments_shape){
        setting_word(settings, "lengths"), size / length, length,
        random_bits((uint64_t)setting_count(settings, "seed"), INPUT_LENGTHS)};
}

size_t segments_bytes_of_each(const struct settings *settings)
{
    const int integers =
        op_has_index(settings_op(settings)) + (setting_word(settings, "lengths") != LENGTHS_EQUAL);
    return dtype_size(dtype_of_terms(settings_dtype(settings))) + integers * sizeof(int64_t);
}

/* A rank's last segment may reach past its even share. The host keeps up to five numbers for each
 * segment: the references, and the offset. */
static struct footprint footprint(const struct settings *settings)
{
    const struct segments_shape shape = segments_shape_of(settings);
    const double all = (double)(shape.segments * shape.mean_length);
    const double share = (double)settings_rank_size(settings);
    const double elements = share < all ? fmin(share + segments_shape_longest(&shape), all) : all;
    const double segments = ceil(fmin(share, all) / (double)shape.mean_length);
    return (struct footprint){elements * (double)dtype_size(settings_dtype(settings)) +
                                  segments * (double)segments_bytes_of_each(settings),
                              segments * 5 * sizeof(double)};
}

static int make_problem(struct trial *trial)
{
    struct segments_problem *problem = trial->problem;
    const struct segments_shape shape = segments_shape_of(trial->settings);
    const struct span share = team_span(trial->team, shape.segments * shape.mean_length);
    problem->list = segment_list_make(&shape, share, trial->problem_scope);
    return trial_agree(trial) ? -1 : segments_make_references(trial);
}

static const int64_t *place_offsets(struct trial *trial, const struct segment_list *list)
{
    const size_t bytes = (size_t)(list->segments.count + 1) * sizeof *list->cuts.offsets;
    int64_t *offsets = watch_alloc(
        trial, (struct watched){WATCH_SHARED, .bytes = bytes, FILLER_NAN, "the offsets"});
    if (offsets)
        memory_write(trial->gpu, offsets, list->cuts.offsets, bytes);
    return offsets;
}

static void *alloc_results(struct trial *trial, enum dtype dtype, const char *name)
{
    const struct segments_state *state = trial->state;
    const size_t bytes = (size_t)state->list.segments.count * dtype_size(dtype);
    return watch_alloc(trial, (struct watched){WATCH_OUTPUT, .bytes = bytes, FILLER_LOW, name});
}

static int setup(struct trial *trial)
{
    struct segments_state *state = trial->state;
    struct reduce_task *task = &state->task;
    state->list = ((const struct segments_problem *)trial->problem)->list;
    state->keeps_nan = true;
    *task = (struct reduce_task){settings_op(trial->settings), trial->dtype,
                                 dtype_of_terms(trial->dtype), state->list.elements.count};
    task->x = input_alloc(trial, task->count, "x");
    task->result = alloc_results(trial, task->accumulator, "the results");
    if (op_has_index(task->op))
        task->index = alloc_results(trial, DTYPE_I64, "the indices");
    if (state->list.cuts.offsets)
        state->list.cuts.offsets = place_offsets(trial, &state->list);
    if (error_status(trial->error))
        return -1;
    state->offsets_fingerprint = watch_fingerprint(trial, WATCH_SHARED);
    segments_probes.load(trial, PROBE_TIMED, 0);
    return 0;
}

static void reduce_on_host(const void *context, struct span segments)
{
    const struct segments_state *state = context;
    reduce_segments_cpu(&state->task, state->list.cuts, segments);
}

static void run_cpu(struct trial *trial)
{
    const struct segments_state *state = trial->state;
    segment_list_each(&state->list, reduce_on_host, state);
}

#define GPU_TRAITS (TRAIT_GPU | TRAIT_KEEPS_INPUTS)

const struct workload segments_workload = {
    .name = "segments",
    .help = "a sum or extreme of each segment of an array",
    .traits = TRAIT_UNEVEN_SHARES,
    .params =
        (const struct param[]){
            SIZE_PARAM("2^24", "elements, rounded down to a multiple of length"),
            REDUCTION_DTYPE_PARAM,
            {"op", "what is reduced", PARAM_WORD, ROLE_PROBLEM, "sum",
             WORDS("sum", "sumsq", "min", "max", "maxabs", "argmin", "argmax")},
            REDUCTION_DATA_PARAM,
            {"length", "the mean length of a segment", PARAM_COUNT, ROLE_PROBLEM, "1024", .min = 1,
             .max = MAX_SIZE_SETTING},
            {"lengths", "all alike, from 0 to twice the mean, or a few long ones among many short",
             PARAM_WORD, ROLE_PROBLEM, "equal", WORDS_OF(EACH_LENGTHS)},
            {0},
        },
    .variants =
        (const struct variant[]){
            {"thread", "a thread for each segment", GPU_TRAITS, NULL, segments_run_groups,
             GROUP_THREAD},
            {"warp", "a warp for each segment", GPU_TRAITS, NULL, segments_run_groups, GROUP_WARP},
            {"block", "a block of 256 threads for each segment", GPU_TRAITS, NULL,
             segments_run_groups, GROUP_BLOCK},
            {"cub", "the fastest way that CUB has for the shape, found by timing each", GPU_TRAITS,
             segments_prepare_cub, segments_run_cub},
            {"tuned", "rb_reduce_segments: equal work for each warp, whatever the lengths",
             GPU_TRAITS | TRAIT_TUNED, segments_prepare_tuned, segments_run_tuned},
            {"cpu", "OpenMP, vectorised", TRAIT_KEEPS_INPUTS, NULL, run_cpu},
            {0},
        },
    .baseline = "cub",
    .bound_by_memory = true,
    .problem_size = sizeof(struct segments_problem),
    .state_size = sizeof(struct segments_state),
    .footprint = footprint,
    .make_problem = make_problem,
    .setup = setup,
    .verify = segments_verify,
    .judge = segments_judge,
    .probes = &segments_probes,
};
