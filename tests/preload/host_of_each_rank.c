/* Gives each rank of Open MPI a host name of its own. */
#include <stdio.h>
#include <stdlib.h>

int MPI_Get_processor_name(char *name, int *length)
{
    *length = sprintf(name, "node%.9s", getenv("OMPI_COMM_WORLD_RANK"));
    return 0;
}
