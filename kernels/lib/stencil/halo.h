/* How a stencil's mesh is cut into boxes, and how their halos travel. */
#pragma once

#include "kernels/lib/stencil/mesh.h"
#include "kernels/lib/trial.h"
#include "kernels/matrices/grid.h"

struct mesh_split {
    struct grid grid; /* x counts columns, and y rows */
    int depth;        /* of the halos */
    bool is_blocks;
};

/* `shape` has the whole mesh's size. The tuned variant has halos of `tuned_depth`, or as deep as
 * the thinnest box allows. */
struct mesh_split mesh_split_of(const struct settings *settings, const struct mesh *shape,
                                int parts, int tuned_depth);
struct split_facts mesh_split_facts(const struct mesh_split *split, enum dtype dtype);

/* Gives the mesh the box of this part, and its pitch. */
void mesh_take_box(struct mesh *mesh, const struct mesh_split *split, int part);

/* Whole rows travel from field to field. Other halos are packed first. */
struct mesh_halo {
    struct exchange *exchange;
    struct packing sent, received;
};

/* Collective, for the box of the trial's part. A failure goes to the trial's error. */
void mesh_halo_connect(struct mesh_halo *halo, struct trial *trial, const struct mesh *mesh,
                       const struct mesh_split *split);

/* Around the work that overlaps the exchange of this field's halo. */
void mesh_halo_begin(const struct mesh_halo *halo, const struct mesh *mesh, void *field);
void mesh_halo_end(const struct mesh_halo *halo, const struct mesh *mesh, void *field);
