#include "bench/place/early.h"

#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"
#include "bench/place/decide.h"
#include "bench/place/toolkit.h"

static void gpu_list_read(struct gpu_list *list)
{
    *list = (struct gpu_list){0};
    list->count = gpu_count(&list->error);
    list->gpus = must(calloc(list->count + 1, sizeof *list->gpus));
    for (int index = 0; index < list->count; index++)
        if (gpu_describe(index, &list->gpus[index], &list->error) != 0)
            list->count = 0;
}

static void gpu_list_free(struct gpu_list *list)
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

static void take_place(struct early_place *early)
{
    struct node *node = &early->node;
    const int ranks = early->launcher.local_size, gpus = early->visible.count;
    hwloc_const_cpuset_t own = affinity_allowed(&early->affinity);
    /* All ranks must start from the same set, and their own may differ. But a launcher that reads
     * the topology for an earlier rank is on a single processor for that moment. */
    const bool takes_own = ranks == 1 || hwloc_bitmap_isincluded(early->affinity.launcher, own);
    hwloc_bitmap_copy(node->allowed, takes_own ? own : early->affinity.launcher);
    node_add_ranks(node, ranks);
    for (int index = 0; index < gpus; index++) {
        const int gpu = node_add_gpu(node, &early->visible.gpus[index]);
        for (int rank = 0; rank < ranks; rank++)
            hwloc_bitmap_set(node->bindings[rank].visible, gpu);
    }
    node_decide(node);

    const struct binding *binding = &node->bindings[early->launcher.local_rank];
    hwloc_set_cpubind(node->topology,
                      hwloc_bitmap_isincluded(binding->cpus, own) ? binding->cpus : own,
                      HWLOC_CPUBIND_PROCESS);
    /* After binding, so that its buffers are near. */
    if (binding->gpu >= 0)
        gpu_list_open(&early->visible, &node->gpus[binding->gpu]);
}

/* With a choice among fewer GPUs than ranks, the others may see other GPUs, as under Slurm's
 * --gpu-bind=closest. A wrong guess would leave a CUDA context on another rank's GPU. */
static bool can_guess(const struct early_place *early)
{
    const int ranks = early->launcher.local_size, gpus = early->visible.count;
    return ranks > 0 && (gpus <= 1 || gpus >= ranks || gpus == node_count_pci_gpus(&early->node));
}

int early_place_open(struct early_place *early, struct error *error)
{
    *early = (struct early_place){.launcher = launcher_find()};
    if (node_open(&early->node, NULL, error) ||
        affinity_read(&early->affinity, &early->node, &early->launcher, error))
        return -1;
    gpu_list_read(&early->visible);
    if (can_guess(early))
        take_place(early);
    early->before_mpi = affinity_current(&early->node);
    return 0;
}

void early_place_close(struct early_place *early)
{
    hwloc_bitmap_free(early->before_mpi);
    gpu_list_free(&early->visible);
    affinity_free(&early->affinity);
    node_close(&early->node);
}

int early_place_note_mpi_binding(struct early_place *early, struct error *error)
{
    hwloc_cpuset_t after_mpi = affinity_current(&early->node);
    if (!hwloc_bitmap_isequal(after_mpi, early->before_mpi)) {
        affinity_free(&early->affinity);
        affinity_read(&early->affinity, &early->node, &early->launcher, error);
    }
    hwloc_bitmap_free(after_mpi);
    return error_status(error);
}
