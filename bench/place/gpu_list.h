/* The GPUs that this rank sees, and the one that it has opened. */
#pragma once

#include "kernels/core/gpu.h"

struct gpu_list {
    struct gpu_info *gpus; /* by the CUDA runtime's index */
    int count;
    const struct gpu_info *opened;
    struct error error; /* why the rank has no GPU */
};

void gpu_list_read(struct gpu_list *list);
void gpu_list_free(struct gpu_list *list);

/* Makes the GPU with that UUID the current one. Returns whether another was current before. */
bool gpu_list_open(struct gpu_list *list, const struct gpu_info *chosen);
