#include "bench/place/node.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"
#include "kernels/core/error.h"

enum { READABLE_XML_VERSION = 2 };

/* Describes why hwloc does not read a file, with the remedy, and returns -1. */
static int topology_file_refuse(const char *path, struct error *error)
{
    char start[4096] = "", version[16] = "";
    FILE *file = fopen(path, "re");
    if (!file || (fread(start, 1, sizeof start - 1, file) == 0 && ferror(file)))
        error_set(error, "%s: %s", path, strerror(errno));
    if (file)
        fclose(file);

    const char *root = strstr(start, "<topology");
    if (root && sscanf(root, "<topology version = %*1[\"']%15[0-9.]", version) == 1 &&
        strtol(version, NULL, 10) > READABLE_XML_VERSION)
        return error_set(error,
                         "%s: this hwloc does not read XML of version %s; save it with "
                         "`lstopo --of xml --export-xml-flags v2 FILE`",
                         path, version);
    return error_set(error, "%s: %s; save one with `lstopo --of xml FILE`", path,
                     strstr(start, "<system") ? "this is NCCL's kind of topology, not hwloc's"
                                              : "not a topology that this hwloc reads");
}

int node_open(struct node *node, const char *xml, struct error *error)
{
    *node = (struct node){0};
    if (hwloc_topology_init(&node->topology) != 0)
        return error_set(error, "hwloc cannot start: %s", strerror(errno));

    /* Ranks in different cgroups must number the cores alike. A site's HWLOC_XMLFILE stands for
     * this machine, though not for this cgroup. */
    const unsigned long this_machine =
        HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_THISSYSTEM_ALLOWED_RESOURCES;
    hwloc_topology_set_flags(node->topology,
                             HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | (xml ? 0 : this_machine));
    hwloc_topology_set_type_filter(node->topology, HWLOC_OBJ_PCI_DEVICE,
                                   HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    /* The flags apply only to a file that is named here. hwloc passes over a site's file that it
     * cannot open. */
    const char *file = xml ? xml : getenv("HWLOC_XMLFILE");
    if ((file && hwloc_topology_set_xml(node->topology, file) != 0 && xml) ||
        hwloc_topology_load(node->topology) != 0)
        return file ? topology_file_refuse(file, error)
                    : error_set(error, "hwloc cannot read this machine: %s", strerror(errno));

    const char *name = file ? file : "this machine";
    if (hwloc_get_nbobjs_by_type(node->topology, HWLOC_OBJ_PU) < 1)
        return error_set(error,
                         "%s lists no processors (objects of type PU); save a whole topology with "
                         "`lstopo --of xml FILE`",
                         name);
    /* A file's sets can hold processors that it does not list. */
    node->allowed = must(hwloc_bitmap_alloc());
    hwloc_const_cpuset_t cgroup = hwloc_topology_get_allowed_cpuset(node->topology);
    for (hwloc_obj_t core = NULL; (core = node_next_core(node, cgroup, core));)
        hwloc_bitmap_or(node->allowed, node->allowed, core->cpuset);
    hwloc_bitmap_and(node->allowed, node->allowed, cgroup);
    if (hwloc_bitmap_iszero(node->allowed))
        return error_set(error, "%s allows no processor", name);
    return 0;
}

void node_clear(struct node *node)
{
    for (int rank = 0; rank < node->rank_count; rank++) {
        hwloc_bitmap_free(node->bindings[rank].visible);
        hwloc_bitmap_free(node->bindings[rank].cpus);
    }
    free(node->bindings);
    free(node->gpus);
    *node = (struct node){node->topology, node->allowed};
}

void node_close(struct node *node)
{
    node_clear(node);
    hwloc_bitmap_free(node->allowed);
    if (node->topology)
        hwloc_topology_destroy(node->topology);
}

void node_add_ranks(struct node *node, int count)
{
    node->bindings = must(calloc(count, sizeof *node->bindings));
    node->rank_count = count;
    for (int rank = 0; rank < count; rank++) {
        node->bindings[rank].visible = must(hwloc_bitmap_alloc());
        node->bindings[rank].cpus = must(hwloc_bitmap_alloc());
    }
}

int node_add_gpu(struct node *node, const struct gpu_info *gpu)
{
    for (int index = 0; index < node->gpu_count; index++)
        if (strcmp(node->gpus[index].uuid, gpu->uuid) == 0)
            return index;
    node->gpus = must(reallocarray(node->gpus, node->gpu_count + 1, sizeof *gpu));
    node->gpus[node->gpu_count] = *gpu;
    return node->gpu_count++;
}

bool pci_device_is_gpu(hwloc_obj_t device)
{
    enum { PCI_VENDOR_NVIDIA = 0x10de, PCI_BASE_CLASS_DISPLAY = 0x03 };
    return device && device->attr->pcidev.vendor_id == PCI_VENDOR_NVIDIA &&
           device->attr->pcidev.class_id >> 8 == PCI_BASE_CLASS_DISPLAY;
}

int node_count_pci_gpus(const struct node *node)
{
    int count = 0;
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(node->topology, device));)
        count += pci_device_is_gpu(device);
    return count;
}

static int core_depth(const struct node *node)
{
    return hwloc_get_type_or_below_depth(node->topology, HWLOC_OBJ_CORE);
}

hwloc_obj_t node_core(const struct node *node, int index)
{
    return hwloc_get_obj_by_depth(node->topology, core_depth(node), index);
}

hwloc_obj_t node_next_core(const struct node *node, hwloc_const_cpuset_t cpus, hwloc_obj_t previous)
{
    return hwloc_get_next_obj_covering_cpuset_by_depth(node->topology, cpus, core_depth(node),
                                                       previous);
}

/* Lower is better. */
static int home_order(const struct node *node, hwloc_obj_t numa)
{
    if (!hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(node->topology), numa->os_index))
        return 3;
    if (numa->subtype && strcmp(numa->subtype, "DRAM") != 0)
        return 2;
    return numa->attr->numanode.local_memory == 0;
}

/* Where hwloc names no kinds of memory, main memory is the nearest, and then the first. */
static bool is_better_home(const struct node *node, hwloc_obj_t numa, hwloc_obj_t other)
{
    int worse = home_order(node, numa) - home_order(node, other);
    if (worse == 0)
        worse = hwloc_bitmap_weight(numa->cpuset) - hwloc_bitmap_weight(other->cpuset);
    return worse ? worse < 0 : numa->os_index < other->os_index;
}

hwloc_obj_t node_home_numa(const struct node *node, hwloc_obj_t core)
{
    hwloc_obj_t home = NULL, numa = NULL;
    while ((numa = hwloc_get_next_obj_covering_cpuset_by_type(node->topology, core->cpuset,
                                                              HWLOC_OBJ_NUMANODE, numa)))
        if (!home || is_better_home(node, numa, home))
            home = numa;
    return home;
}

hwloc_nodeset_t node_home_numas(const struct node *node, hwloc_const_cpuset_t cpus)
{
    hwloc_nodeset_t homes = must(hwloc_bitmap_alloc());
    for (hwloc_obj_t core = NULL; (core = node_next_core(node, cpus, core));) {
        hwloc_obj_t home = node_home_numa(node, core);
        if (home)
            hwloc_bitmap_set(homes, home->os_index);
    }
    return homes;
}

hwloc_nodeset_t node_memory(const struct node *node, const struct binding *binding)
{
    hwloc_nodeset_t numa = node_home_numas(node, binding->cpus);
    hwloc_bitmap_and(numa, numa, hwloc_topology_get_allowed_nodeset(node->topology));
    return numa;
}

static int64_t last_level_cache_bytes(const struct node *node, hwloc_const_cpuset_t cpus)
{
    int depth = 0;
    while (depth < core_depth(node) &&
           !hwloc_obj_type_is_dcache(hwloc_get_depth_type(node->topology, depth)))
        depth++;
    int64_t bytes = 0;
    hwloc_obj_t cache = NULL;
    while (depth < core_depth(node) && (cache = hwloc_get_next_obj_covering_cpuset_by_depth(
                                            node->topology, cpus, depth, cache)))
        bytes += (int64_t)cache->attr->cache.size;
    return bytes;
}

static const char *cpu_model(const struct node *node, hwloc_const_cpuset_t cpus)
{
    for (hwloc_obj_t part = node_next_core(node, cpus, NULL); part; part = part->parent) {
        const char *model = hwloc_obj_get_info_by_name(part, "CPUModel");
        if (model)
            return model;
    }
    return "CPU";
}

void node_describe(const struct node *node, const struct binding *binding, struct rank_place *place)
{
    if (binding->gpu >= 0)
        place->gpu = node->gpus[binding->gpu];
    snprintf(place->cpu_model, sizeof place->cpu_model, "%s", cpu_model(node, binding->cpus));
    hwloc_nodeset_t numa = node_memory(node, binding);
    hwloc_bitmap_list_snprintf(place->numa, sizeof place->numa, numa);
    hwloc_bitmap_free(numa);
    hwloc_bitmap_list_snprintf(place->cpus, sizeof place->cpus, binding->cpus);
    place->processors = hwloc_bitmap_weight(binding->cpus);
    place->cores = place->threads = binding->cores;
    place->node_cores = (int)hwloc_get_nbobjs_by_depth(node->topology, core_depth(node));
    place->node_gpus = node->gpu_count;
    place->shares_cores = binding->shares_cores;
    place->far_from_gpu = binding->far_from_gpu;
    place->cache_bytes = last_level_cache_bytes(node, binding->cpus);
}
