/* A thread for each segment, to try the inputs and the checks in GPU memory. */
#include <cuda_fp16.h>
#include <rankbench/plugin.h>

__global__ static void by_threads(rb_segments_args args)
{
    const int64_t segment = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (segment >= args.segments)
        return;
    const int64_t first = args.offsets ? args.offsets[segment] : segment * args.length;
    const int64_t length = args.offsets ? args.offsets[segment + 1] - first : args.length;
    float sum = 0, largest = -INFINITY;
    int64_t index = length > 0 ? 0 : -1;
    for (int64_t i = 0; i < length; i++) {
        const float value = __half2float(static_cast<const __half *>(args.x)[first + i]);
        sum += value;
        if (!(value <= largest) && largest == largest) {
            largest = value;
            index = i;
        }
    }
    static_cast<float *>(args.results)[segment] = args.op == RB_OP_SUM ? sum : largest;
    if (args.indices)
        args.indices[segment] = index;
}

static void run_segments(const rb_segments_args *args)
{
    by_threads<<<unsigned(args->segments / 256 + 1), 256, 0, args->stream>>>(*args);
}

static void run_reduce(const rb_reduce_args *args)
{
    const rb_segments_args one = {
        args->context, args->stream, args->op, args->type,   args->result_type, args->count, 1,
        args->count,   nullptr,      args->x,  args->result, args->index};
    run_segments(&one);
}

RB_PLUGIN(plugin)
{
    const rb_variant variant = {"threads",     nullptr, RB_GPU,      "f16",
                                "sum, argmax", nullptr, RB_KEEPS_NAN};
    rb_add_segments(plugin, &variant, nullptr, run_segments);
    rb_add_reduce(plugin, &variant, nullptr, run_reduce);
}
