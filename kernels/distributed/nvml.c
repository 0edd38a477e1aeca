/* The names, signatures and constants are those of NVIDIA's nvml.h, from CUDA 11.8 to 13.0. */
#include "kernels/distributed/nvml.h"

#include <dlfcn.h>

enum { NVML_SUCCESS = 0, NVML_P2P_STATUS_OK = 0, NVML_P2P_CAPS_INDEX_ATOMICS = 3 };

int nvml_open(struct nvml *nvml, const char *bus_id, struct error *error)
{
    /* Never closed: NCCL and NVSHMEM use the same library. */
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library)
        return error_set(error, "%s", dlerror());
    int (*init)(void) = dlsym(library, "nvmlInit_v2");
    int (*find)(const char *, void **) = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
    const char *(*describe)(int) = dlsym(library, "nvmlErrorString");
    if (!init || !find || !describe)
        return error_set(error, "libnvidia-ml.so.1 is not NVML");

    int status = init();
    if (status != NVML_SUCCESS)
        return error_set(error, "NVML does not start: %s", describe(status));
    nvml->library = library;
    void *device = NULL;
    if ((status = find(bus_id, &device)) != NVML_SUCCESS)
        return error_set(error, "NVML cannot open GPU %s: %s", bus_id, describe(status));
    nvml->device = device;
    return 0;
}

void nvml_close(struct nvml *nvml)
{
    int (*shut_down)(void) = nvml->library ? dlsym(nvml->library, "nvmlShutdown") : NULL;
    if (shut_down)
        shut_down();
    *nvml = (struct nvml){0};
}

bool nvml_lacks_atomics(const struct nvml *own, const struct nvml *peer)
{
    int (*ask)(void *, void *, int, int *) = dlsym(own->library, "nvmlDeviceGetP2PStatus");
    int status = NVML_P2P_STATUS_OK;
    return ask && peer->device &&
           ask(own->device, peer->device, NVML_P2P_CAPS_INDEX_ATOMICS, &status) == NVML_SUCCESS &&
           status != NVML_P2P_STATUS_OK;
}
