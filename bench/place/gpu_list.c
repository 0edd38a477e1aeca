#include "bench/place/gpu_list.h"

#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"
#include "kernels/lib/process_gpu.h"

void gpu_list_read(struct gpu_list *list)
{
    *list = (struct gpu_list){0};
    list->count = gpu_count(&list->error);
    list->gpus = must(calloc(list->count + 1, sizeof *list->gpus));
    for (int index = 0; index < list->count; index++)
        if (gpu_describe(index, &list->gpus[index], &list->error) != 0)
            list->count = 0;
}

void gpu_list_free(struct gpu_list *list)
{
    free(list->gpus);
}

bool gpu_list_open(struct gpu_list *list, const struct gpu_info *chosen)
{
    int index = 0;
    while (index < list->count && strcmp(list->gpus[index].uuid, chosen->uuid) != 0)
        index++;
    if (index == list->count || list->opened == &list->gpus[index])
        return false;
    const bool had_another = list->opened;
    list->error = (struct error){0};
    list->opened = &list->gpus[index];
    gpu_open(index, &list->error);
    return had_another;
}
