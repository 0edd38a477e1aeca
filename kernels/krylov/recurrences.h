/*
 * The arithmetic of conjugate gradients, for every algorithm and variant: the scalars here, and the
 * vectors in update_typed.h. cg.c puts them in order.
 */
#pragma once

#include <float.h>
#include <math.h>
#include <rankbench/cg.h>

#include "kernels/core/base.h"

/* Names as in Ghysels and Vanroose, 2014. Without a preconditioner, u is r and m is w. */
struct cg_vectors {
    int64_t count;
    enum rb_cg_preconditioner preconditioner;
    const void *b;
    const void *inverse_diagonal; /* M^-1 of Jacobi */
    void *x;
    void *r, *u; /* the residual, and M^-1 r */
    void *p, *s; /* the direction, and A p */
    void *w;     /* A u; not in `classic` */
    void *m, *n; /* M^-1 w, and A m; only in `pipelined` */
    void *q, *z; /* M^-1 s, and A q; only in `pipelined`, and q only with a caller's M */
};

/* One pass over the vectors does any of these, in this order. */
enum cg_update {
    CG_FIRST_RESIDUAL = 1 << 0, /* r = b - s, where s holds A x; p = s = z = 0 */
    CG_DIRECTION = 1 << 1,      /* p = u + beta p */
    CG_RECUR_S = 1 << 2,        /* s = w + beta s */
    CG_STEP = 1 << 3,           /* x += alpha p; r -= alpha s */
    CG_RECUR_W = 1 << 4,        /* z = n + beta z; w -= alpha z */
    CG_PRECONDITION_R = 1 << 5, /* u = M^-1 r, if M is Jacobi */
    CG_PRECONDITION_W = 1 << 6, /* m = M^-1 w, if M is Jacobi */
    CG_DOT_R = 1 << 7,          /* (r, r); and gamma = (r, u), if that is another number */
    CG_DOT_P = 1 << 8,          /* delta = (p, s) */
    CG_DOT_U = 1 << 9,          /* delta = (u, w) */
    CG_DOT_B = 1 << 10,         /* delta = (b, b) */
    CG_RECUR_U = 1 << 11,       /* q = m + beta q; u -= alpha q; before the dot products */
    /* Kernels add these two to a pass, so that x moves less often: see with_late_x. */
    CG_LEAVE_X = 1 << 12,    /* the step does not update x */
    CG_CATCH_UP_X = 1 << 13, /* x += alpha_old p, for the step that left it; before the direction */
    /* And with these, a vector leaves the GPU's cache before those that are needed sooner. */
    CG_STREAM_X = 1 << 14,
    CG_STREAM_S = 1 << 15,
    CG_ANY_DOT = CG_DOT_R | CG_DOT_P | CG_DOT_U | CG_DOT_B,
};

/* The passes that the algorithms make. A variant compiles a loop for each. */
/* clang-format off */
#define EACH_CG_PASS(X)                                                                            \
    X(PASS_START, CG_FIRST_RESIDUAL | CG_PRECONDITION_R | CG_DOT_R)                                \
    X(PASS_DOT_B, CG_DOT_B)                                                                    \
    X(PASS_DOT_R, CG_DOT_R)                                                                    \
    X(PASS_DIRECTION, CG_DIRECTION)                                                                \
    X(PASS_DOT_P, CG_DOT_P)                                                                        \
    X(PASS_STEP, CG_STEP | CG_PRECONDITION_R | CG_DOT_R)                                           \
    X(PASS_DIRECTION_AND_STEP, CG_DIRECTION | PASS_STEP)                                           \
    X(PASS_DOT_U, CG_DOT_U)                                                                        \
    X(PASS_SINGLE_REDUCTION, PASS_DIRECTION_AND_STEP | CG_RECUR_S)                                 \
    X(PASS_START_PIPELINE, CG_PRECONDITION_W | CG_DOT_U)                                           \
    X(PASS_PIPELINED, PASS_SINGLE_REDUCTION | CG_RECUR_W | PASS_START_PIPELINE)                    \
    X(PASS_PIPELINED_CUSTOM, PASS_PIPELINED | CG_RECUR_U)
/* clang-format on */
#define AS_PASS(pass, updates) pass = (updates),
enum cg_pass { EACH_CG_PASS(AS_PASS) };

HOST_DEVICE bool cg_moves_x(unsigned updates)
{
    return updates & (CG_STEP | CG_CATCH_UP_X) && !(updates & CG_LEAVE_X);
}

/* Where the dot products lie in the buffers of an allreduce. */
enum cg_dot { DOT_GAMMA, DOT_RR, DOT_DELTA, CG_DOTS };

HOST_DEVICE bool cg_makes_dot(unsigned updates, bool is_preconditioned, int dot)
{
    if (dot == DOT_DELTA)
        return updates & (CG_DOT_P | CG_DOT_U | CG_DOT_B);
    return updates & CG_DOT_R && (dot == DOT_RR || is_preconditioned);
}

/* After the last step. A solve starts with all but the constants at 0. */
struct cg_scalars {
    double alpha, alpha_old, beta, gamma;
    int64_t iteration;
    /* The first iteration that could take no step, or 0. Later ones cost the same, but leave x, r
     * and that iteration's p as they are. */
    int64_t halted_at;
    double halted_rr;
    bool has_broken_down; /* it halted before it had done what was asked */
    bool has_left_x;      /* x still lacks alpha p */

    /* Constants: */
    double min_rr;    /* at this (r, r) it halts, before r can underflow */
    double enough_rr; /* to halt at or below this is no breakdown */
    bool is_preconditioned;
};

HOST_DEVICE bool cg_keeps_direction(const struct cg_scalars *scalars)
{
    return scalars->halted_at > 0 && scalars->halted_at < scalars->iteration;
}

/* A small pass waits for each division, so only one that needs beta makes it. */
HOST_DEVICE void cg_begin_iteration(struct cg_scalars *scalars, const double *dots, bool needs_beta)
{
    const double gamma = scalars->is_preconditioned ? dots[DOT_GAMMA] : dots[DOT_RR];
    scalars->iteration++;
    scalars->alpha_old = scalars->alpha;
    scalars->beta = needs_beta && scalars->alpha != 0 ? gamma / scalars->gamma : 0;
    scalars->gamma = gamma;
}

/* (p, A p) from (u, A u), by Chronopoulos and Gear. It needs the alpha of the iteration before. */
HOST_DEVICE double cg_curvature_from_u(const struct cg_scalars *scalars, const double *dots)
{
    const double of_last_direction =
        scalars->alpha != 0 ? scalars->beta * scalars->gamma / scalars->alpha : 0;
    return dots[DOT_DELTA] - of_last_direction;
}

/* `curvature` is (p, A p). A NaN goes on into x, so that it never passes for a matrix that is not
 * positive definite. */
HOST_DEVICE void cg_choose_step(struct cg_scalars *scalars, const double *dots, double curvature)
{
    if (scalars->halted_at == 0 && (curvature <= 0 || dots[DOT_RR] <= scalars->min_rr)) {
        scalars->halted_at = scalars->iteration;
        scalars->halted_rr = dots[DOT_RR];
        scalars->has_broken_down = dots[DOT_RR] > scalars->enough_rr;
    }
    scalars->alpha = scalars->halted_at ? 0 : scalars->gamma / curvature;
}

/* The scalars that a pass uses, from those of the last step and the dot products over all ranks.
 * They are kept only by the pass that takes the step. */
HOST_DEVICE struct cg_scalars cg_scalars_for(unsigned updates, struct cg_scalars scalars,
                                             const double *dots)
{
    if (updates & (CG_DIRECTION | CG_STEP))
        cg_begin_iteration(&scalars, dots, updates & CG_DIRECTION);
    if (updates & CG_STEP) {
        cg_choose_step(&scalars, dots,
                       updates & CG_RECUR_S ? cg_curvature_from_u(&scalars, dots)
                                            : dots[DOT_DELTA]);
        scalars.has_left_x = updates & CG_LEAVE_X;
    }
    return scalars;
}

/* (r, r) or a term of it, as a rank adds it to the sum. A breakdown ends the solve through that
 * sum: where each rank adds in its own order, only some may find a curvature that is not positive.
 */
HOST_DEVICE double cg_rr_to_add(const struct cg_scalars *scalars, double rr)
{
    return scalars->has_broken_down ? INFINITY : rr;
}

#define TYPED_FILE "kernels/krylov/update_typed.h"
#include "kernels/core/each_real.h"
#undef TYPED_FILE
