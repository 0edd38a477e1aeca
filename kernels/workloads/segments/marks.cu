#include "kernels/workloads/segments/marks.h"

#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"

void marks_write_on_gpu(marks marks, segment_list list, void *x)
{
    for_each(gpu_current(), list.segments.count,
             [=] __device__(int64_t segment) { marks_write(&marks, &list, segment, x); });
}
