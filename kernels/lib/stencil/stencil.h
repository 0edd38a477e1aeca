/* What the Jacobi stencils share: boxes, halos, the overlap of the exchange, and verification. */
#pragma once

#include "kernels/lib/solver/solver.h"
#include "kernels/lib/stencil/halo.h"

#define INIT_PARAM                                                                                 \
    {                                                                                              \
        "init", "the inner points at the start", PARAM_WORD, ROLE_PROBLEM, "zero",                 \
            WORDS("zero", "random")                                                                \
    }

struct stencil;

/* A stencil's mathematics, on the host and in double precision. */
struct stencil_model {
    /* The next value of the point at `at`, in a copy of the field whose rows are `pitch` apart. */
    double (*relax)(const struct stencil *stencil, const double *at, int64_t pitch, int64_t row,
                    int64_t column);
    /* Optional: a point after so many sweeps from zero. */
    double (*closed_form)(const struct stencil *stencil, int64_t sweeps, int64_t row,
                          int64_t column);
    /* What a point gives to the case's value, and how those are combined. */
    double (*measure)(const struct stencil *stencil, double point, int64_t row, int64_t column);
    enum comm_op value_is;
    int arrays, flops; /* for each point of a sweep with its norm */
};

enum { WINDOWS = 3 };

/* Rows of the box as they must be after so many sweeps. */
struct stencil_reference {
    int64_t sweeps;
    bool random;
    struct span windows[WINDOWS];
    double *points[WINDOWS];
};

struct stencil_problem {
    struct stencil_reference references[2]; /* of the probe, and of the case's own solve */
};

/* The first member of a stencil's state. */
struct stencil {
    struct solver solver;
    const struct stencil_model *model;
    struct mesh mesh;
    struct mesh_split split;
    struct mesh_halo halo;

    stencil_launcher launcher;
    bool is_mapped; /* alike on all ranks */
    struct mapped_neighbours neighbours;
};

/* For `arrays` arrays of a mesh of this shape. */
struct footprint stencil_footprint(const struct settings *settings, int64_t total_rows,
                                   int64_t width, int arrays);

/* `shape` has the whole mesh's size and ends. For `tuned_depth`, see mesh_split_of. */
int stencil_setup(struct trial *trial, const struct stencil_model *model, struct mesh shape,
                  double norm_points, int tuned_depth);

/* For a variant's `prepare`. `reaches_neighbours` if the launcher can use mapped neighbours.
 * With NORM_IN_RESIDUAL_BUFFER, the halo exchange overlaps the sweeps of the interior. */
int stencil_use(struct trial *trial, stencil_launcher launcher, bool reaches_neighbours,
                enum norm_place place);
int stencil_use_strategy(struct trial *trial, stencil_launcher launcher);

struct expected_residual stencil_verify(struct trial *trial, struct outcome *outcome);
void stencil_report(struct trial *trial, struct outcome *outcome);

/* A stencil's sweeps on the host, in double precision, by the model alone. */

/* Sweeps a patch of the whole mesh, and returns the sum of squared changes. `in` and `out`, which
 * may be NULL, point at its first point. */
double reference_sweep(const struct stencil *stencil, const double *in, double *out, int64_t pitch,
                       struct patch patch);

/*
 * The box after the last solve's sweeps: all of it where that is cheap, else windows at its edges
 * and in between, and no rows where even those would take long. Variants share it.
 */
const struct stencil_reference *reference_for_last_solve(struct trial *trial);
