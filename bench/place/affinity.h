/* The processors that a rank was started on, and whether the user or the launcher chose them.
 * MPICH's Hydra binds only on request, and srun's binding is the job's share of the node.
 * Open MPI and Intel MPI bind by default, and rankbench widens such a default binding. */
#pragma once

#include "bench/place/launcher.h"
#include "bench/place/node.h"

/* Whether options or variables ask Open MPI for a binding. Version 5 shows them only on the
 * node where mpirun runs. */
bool binding_was_asked_for(const struct launcher *launcher);

/* Whether the launcher gives this rank `cpus` by default. Any other shape is the user's doing, as
 * by a wrapper script. */
bool binding_looks_default(const struct node *node, const struct launcher *launcher,
                           hwloc_const_cpuset_t cpus, hwloc_const_cpuset_t launcher_cpus);

struct affinity {
    hwloc_cpuset_t own;
    hwloc_cpuset_t launcher; /* what the launcher itself may use, so that `taskset mpirun` holds */
    bool looks_default;      /* `own` is what the launcher gives when it is asked for no binding */
    bool asked;              /* the launcher's options on this node ask for a binding */
};

/* Before the rank binds itself. affinity_free is due even after a failure. */
int affinity_read(struct affinity *affinity, const struct node *node,
                  const struct launcher *launcher, struct error *error);
void affinity_free(struct affinity *affinity);

/* The processors that the rank may use: a default binding is widened. */
hwloc_const_cpuset_t affinity_allowed(const struct affinity *affinity);

/* What Linux reports for the calling thread. The caller frees the set. */
hwloc_cpuset_t affinity_current(const struct node *node);
