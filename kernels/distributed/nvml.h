/* Opens a GPU in the driver's NVML. It is loaded at run time, so a build needs
 * neither its header nor its library. */
#pragma once

#include "kernels/core/error.h"

/* Zeroed, it has no device, and all that it reads is unknown. */
struct nvml {
    void *library, *device;
};

/* Under MIG a bus id finds the whole GPU, which has the sensors that an instance lacks. */
int nvml_open(struct nvml *nvml, const char *bus_id, struct error *error);
void nvml_close(struct nvml *nvml);

/* Whether NVML says that one GPU has no native atomics on the memory of the other. */
bool nvml_lacks_atomics(const struct nvml *own, const struct nvml *peer);
