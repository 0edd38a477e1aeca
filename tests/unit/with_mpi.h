/* For a unit test that runs MPI, with or without a launcher. Include it once. */
#pragma once

#include <mpi.h>
#include <stdlib.h>

/* Open MPI unloads the plug-ins that leak, so that no suppression can name them. */
int __lsan_is_turned_off(void) /* NOLINT: the sanitizer fixes the name */
{
    return 1;
}

/* Without a launcher, MPI then needs no daemon and no network. */
static inline void start_mpi(void)
{
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self,vader", 0);
    MPI_Init(NULL, NULL);
}
