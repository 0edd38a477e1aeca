/*
 * A stand-in for libnvidia-ml.so.1. The GPU on bus 0 answers every query, the one on bus 1 only
 * that for its temperature, and there is no other. The first reading differs from the later ones.
 * OLD_DRIVER gives the clock events their older name, and leaves out the energy counter.
 */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, NOT_FOUND = 6, NO_DRIVER = 9 };

static struct device {
    const char *bus_id;
    bool answers_all;
} devices[] = {{"0000:00:00.0", true}, {"0000:01:00.0", false}};

static bool started;
static int readings;
static unsigned long long millijoules = 1ULL << 40;

#define ANSWER(target, value) (device->answers_all ? (*(target) = (value), SUCCESS) : NOT_SUPPORTED)

int nvmlInit_v2(void)
{
    started = !getenv("STAND_IN_NO_DRIVER");
    return started ? SUCCESS : NO_DRIVER;
}

const char *nvmlErrorString(int status)
{
    return status == NOT_FOUND ? "Not Found" : status == NO_DRIVER ? "Driver Not Loaded" : "?";
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, struct device **device)
{
    for (size_t i = 0; started && i < sizeof devices / sizeof *devices; i++)
        if (strcmp(devices[i].bus_id, bus_id) == 0) {
            *device = &devices[i];
            return SUCCESS;
        }
    return started ? NOT_FOUND : UNINITIALIZED;
}

#ifdef OLD_DRIVER
#define nvmlDeviceGetCurrentClocksEventReasons nvmlDeviceGetCurrentClocksThrottleReasons
#else
int nvmlDeviceGetTotalEnergyConsumption(struct device *device, unsigned long long *energy)
{
    return ANSWER(energy, millijoules);
}
#endif

/* First: idle, a power cap and a software thermal slowdown. Later: the three of the hardware. */
int nvmlDeviceGetCurrentClocksEventReasons(struct device *device, unsigned long long *reasons)
{
    return ANSWER(reasons, ++readings == 1 ? 0x01 | 0x04 | 0x20 : 0x08 | 0x40 | 0x80);
}

int nvmlDeviceGetPowerUsage(struct device *device, unsigned *milliwatts)
{
    return ANSWER(milliwatts, readings == 1 ? 612500 : 90000);
}

int nvmlDeviceGetTemperature(struct device *device, int sensor, unsigned *celsius)
{
    *celsius = !device->answers_all ? 40 : readings == 1 ? 70 : 83;
    return sensor == 0 ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetTotalEccErrors(struct device *device, int uncorrected, int over_lifetime,
                                unsigned long long *count)
{
    return ANSWER(count, over_lifetime ? 999 : uncorrected ? 0 : 5000000000);
}

int nvmlDeviceGetCurrPcieLinkGeneration(struct device *device, unsigned *generation)
{
    return ANSWER(generation, readings == 1 ? 4 : 1);
}

int nvmlDeviceGetMaxPcieLinkGeneration(struct device *device, unsigned *generation)
{
    return ANSWER(generation, 5);
}

int nvmlDeviceGetCurrPcieLinkWidth(struct device *device, unsigned *lanes)
{
    return ANSWER(lanes, 8);
}

int nvmlDeviceGetMaxPcieLinkWidth(struct device *device, unsigned *lanes)
{
    return ANSWER(lanes, 16);
}

/* As over PCIe, where atomics have the status "not supported". */
int nvmlDeviceGetP2PStatus(struct device *device, struct device *peer, int capability, int *status)
{
    *status = device != peer && capability == 3 && getenv("STAND_IN_PCIE") ? 5 : 0;
    return SUCCESS;
}

/* No part of NVML: tests/faults calls it for each run. */
void stand_in_count_run(void)
{
    millijoules += 250;
}
