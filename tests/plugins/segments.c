/* A plain loop for segments and for reduce, with the mistakes that people make in such kernels. */
#include <math.h>
#include <rankbench/plugin.h>
#include <string.h>

struct job {
    const char *flaw;
    enum rb_op op;
    enum rb_type type;
    const void *x;
};

static bool has(const struct job *job, const char *flaw)
{
    return strcmp(job->flaw, flaw) == 0;
}

/* By the definition of the formats, and not by the bit operations of the program. */
static double decode(unsigned bits, int fraction_bits)
{
    const int all_ones = (1 << (15 - fraction_bits)) - 1, bias = all_ones / 2;
    const int exponent = (int)(bits >> fraction_bits) & all_ones;
    const double fraction = ldexp(bits % (1U << fraction_bits), -fraction_bits);
    const double magnitude = exponent == all_ones ? (fraction > 0 ? NAN : INFINITY)
                             : exponent == 0      ? ldexp(fraction, 1 - bias)
                                                  : ldexp(1 + fraction, exponent - bias);
    return bits >> 15 ? -magnitude : magnitude;
}

static double element(const struct job *job, int64_t i)
{
    if (job->type == RB_F32)
        return ((const float *)job->x)[i];
    const bool is_f16 = job->type == RB_F16 || has(job, "reads-as-f16");
    return decode(((const uint16_t *)job->x)[i], is_f16 ? 10 : 7);
}

static double rounded(double value, int digits)
{
    int exponent = 0;
    const double mantissa = frexp(value, &exponent);
    return ldexp(rint(ldexp(mantissa, digits)), exponent - digits);
}

/* As `T sum = 0` in a grid-stride loop, with so many threads that each has two terms. */
static float sum_in_16_bits(const struct job *job, int64_t first, int64_t end)
{
    const int64_t threads = end - first > 4096 ? (end - first + 1) / 2 : end - first;
    double sum = 0;
    for (int64_t i = first; i < first + threads; i++)
        sum += rounded(element(job, i) + (i + threads < end ? element(job, i + threads) : 0),
                       job->type == RB_F16 ? 11 : 8);
    return (float)sum;
}

static float sum_of(const struct job *job, int64_t first, int64_t end)
{
    if (has(job, "adds-in-16-bits"))
        return sum_in_16_bits(job, first, end);
    const bool rounds = has(job, "rounds-result");
    double sum = 0;
    for (int64_t i = first; i < end; i++)
        sum += element(job, i);
    return (float)(rounds ? rounded(sum, 11) : sum);
}

static float largest_of(const struct job *job, int64_t first, int64_t end, int64_t *index)
{
    const bool takes_ties = has(job, "last-tie"), drops_nan = has(job, "drops-nan");
    const bool takes_last_nan = has(job, "last-nan"), has_lanes = has(job, "tie-by-lane");
    double largest = has(job, "starts-at-0") ? 0 : -INFINITY;
    *index = has(job, "empty-index-0") || (end > first && !has(job, "no-winner")) ? 0 : -1;
    for (int64_t i = first; i < end; i++) {
        const double value = element(job, i);
        const bool wins_tie = takes_ties || (has_lanes && (i - first) % 32 < *index % 32);
        if (isnan(value) ? !drops_nan && (!isnan(largest) || takes_last_nan)
                         : value > largest || (wins_tie && value == largest)) {
            largest = value;
            *index = i - first;
        }
    }
    return (float)largest;
}

static void reduce_segment(const struct job *job, const struct rb_segments_args *args, int64_t i)
{
    int64_t first = args->offsets ? args->offsets[i] : i * args->length;
    int64_t end = args->offsets ? args->offsets[i + 1] : first + args->length, index = 0;
    if (first == end && has(job, "skips-empty"))
        return;
    if (has(job, "whole-vectors"))
        end -= (end - first) % 4;
    if (has(job, "one-too-many") && end < args->count)
        end++;
    if (has(job, "before-the-array") && i == 0)
        first--;
    if (has(job, "loses-one") && end - first > 1 << 20)
        end--;
    float *result = (float *)args->results + i;
    const float before = *result;
    *result = args->op == RB_OP_SUM ? sum_of(job, first, end) : largest_of(job, first, end, &index);
    if (has(job, "keeps-last-call") && before > *result)
        *result = before;
    if (args->indices)
        args->indices[i] = has(job, "index-in-array") ? first + index : index;
}

static void run_segments(const struct rb_segments_args *args)
{
    const struct job job = {rb_param_word(args->context, "flaw"), args->op, args->type, args->x};
    int64_t segments = args->segments;
    if (has(&job, "whole-warps"))
        segments -= segments % 32;
    for (int64_t i = 0; i < segments; i++)
        reduce_segment(&job, args, i);
    if (has(&job, "one-more-result"))
        ((float *)args->results)[segments] = 0;
    if (has(&job, "writes-offsets"))
        ((int64_t *)args->offsets)[segments] = args->count - 1;
}

static void run_reduce(const struct rb_reduce_args *args)
{
    const struct job job = {rb_param_word(args->context, "flaw"), args->op, args->type, args->x};
    int64_t index = 0;
    *(float *)args->result = args->op == RB_OP_SUM ? sum_of(&job, 0, args->count)
                                                   : largest_of(&job, 0, args->count, &index);
    if (args->index && !has(&job, "no-index"))
        *args->index = index;
}

RB_PLUGIN(plugin)
{
    const struct rb_param params[] = {
        {"flaw", NULL, RB_WORD, "none",
         .words = "none, reads-as-f16, rounds-result, last-tie, tie-by-lane, drops-nan, last-nan, "
                  "starts-at-0, empty-index-0, skips-empty, whole-vectors, one-too-many, "
                  "before-the-array, loses-one, keeps-last-call, index-in-array, whole-warps, "
                  "one-more-result, writes-offsets, no-index, no-winner, adds-in-16-bits"},
        {0}};
    const struct rb_variant variant = {
        "loop", NULL, RB_HOST, "f32, f16, bf16", "sum, max, argmax", params, RB_KEEPS_NAN};
    rb_add_segments(plugin, &variant, NULL, run_segments);
    rb_add_reduce(plugin, &variant, NULL, run_reduce);
}
