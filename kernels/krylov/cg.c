/*
 * The three algorithms of conjugate gradients, with the names of Ghysels and Vanroose, 2014. M is
 * the preconditioner, and (a, b) a dot product. A pass works out its own alpha and beta from the
 * totals: see recurrences.h.
 *
 * Vectors that the GPU's passes move in an iteration, besides the SpMV's and without a
 * preconditioner. They update x late, which saves one: see with_late_x in control.cuh.
 *
 *   classic            8: five for the direction, and three for the step; 6 if the SpMV forms p
 *   single-reduction   8
 *   pipelined          12
 */
#include "kernels/krylov/cg.h"

static void run_pass(struct rb_cg_plan *cg, struct cg_task task, enum cg_pass which)
{
    if (!task.control) {
        struct cg_scalars *last = &cg->report->control.scalars[0];
        task.scalars = cg_scalars_for(which, *last, task.totals);
        if (which & CG_STEP)
            *last = task.scalars;
    }
    cg->kernels.pass(&task, which);
    cg->task.set = cg_set_after(which, task.set);
}

static void pass(struct rb_cg_plan *cg, enum cg_pass which)
{
    run_pass(cg, cg_task_of(cg), which);
}

/* The pass, and then the totals over all ranks of a range of the dot products. */
static void pass_and_reduce(struct rb_cg_plan *cg, enum cg_pass which, struct dot_range range)
{
    struct cg_task task = cg_task_of(cg);
    const bool is_in_kernel = dots_reduce_in_kernel(&cg->dots, range, &task);
    run_pass(cg, task, which);
    if (!is_in_kernel)
        dots_reduce(&cg->dots, range);
}

static void multiply(struct rb_cg_plan *cg, const void *x, void *y)
{
    dist_spmv_run(&cg->spmv, x, y);
}

/* y = A x, the dot product of the two, which the pass `dot` would make, and a range of totals. */
static void multiply_and_reduce(struct rb_cg_plan *cg, const void *x, void *y, enum cg_pass dot,
                                struct dot_range range)
{
    if (!cg->product.is_fused) {
        multiply(cg, x, y);
        pass_and_reduce(cg, dot, range);
        return;
    }
    struct cg_task task = cg_task_of(cg);
    const bool is_in_kernel = dots_reduce_in_kernel(&cg->dots, range, &task);
    cg->product.x = x;
    cg->product.y = y;
    cg->product.boundary = dist_spmv_boundary(&cg->spmv);
    cg_product_run(&task, &cg->spmv, &cg->band, &cg->product);
    if (!is_in_kernel)
        dots_reduce(&cg->dots, range);
}

static bool has_custom_preconditioner(const struct rb_cg_plan *cg)
{
    return cg->options.preconditioner == RB_CG_CUSTOM;
}

/* u = M^-1 r, for a caller's M: a pass applies Jacobi itself. After a failure u is NaN, which ends
 * the solve on all ranks. M is still called up to then, since it may be collective. */
static void precondition(struct rb_cg_plan *cg, const void *r, void *u)
{
    struct gpu *gpu = cg->comm->gpu;
    if (!has_custom_preconditioner(cg))
        return;
    rb_stream stream = gpu ? gpu->streams[STREAM_COMPUTE] : NULL;
    if (cg->options.precondition(cg->options.precondition_data, r, u, stream))
        cg->preconditioner_has_failed = true;
    if (gpu) /* M may have made public calls on this comm */
        comm_enter(cg->comm, stream);
    if (cg->preconditioner_has_failed)
        memory_poison(gpu, u, cg->vector_bytes);
}

/* A pass that gives a new r, with u = M^-1 r, gamma = (r, u) and (r, r). */
static void update_residual(struct rb_cg_plan *cg, enum cg_pass which)
{
    pass(cg, which);
    precondition(cg, cg->task.vectors.r, cg->task.vectors.u);
    if (has_custom_preconditioner(cg))
        pass(cg, PASS_DOT_R);
}

/* The dot products of the residual, and those after them up to `last`. */
static struct dot_range from_residual(const struct rb_cg_plan *cg, enum cg_dot last)
{
    return (struct dot_range){cg->options.preconditioner ? DOT_GAMMA : DOT_RR, last};
}

static void update_and_reduce_residual(struct rb_cg_plan *cg, enum cg_pass which)
{
    if (has_custom_preconditioner(cg)) {
        pass(cg, which);
        precondition(cg, cg->task.vectors.r, cg->task.vectors.u);
        which = PASS_DOT_R;
    }
    pass_and_reduce(cg, which, from_residual(cg, DOT_RR));
}

static void iterate_classic(struct rb_cg_plan *cg)
{
    const struct cg_vectors *v = &cg->task.vectors;
    const bool forms_direction = cg->product.forms_direction; /* the SpMV; the step then stores p */

    /* beta = gamma / gamma_old;  p = u + beta p */
    if (!forms_direction)
        pass(cg, PASS_DIRECTION);

    /* s = A p;  delta = (p, s) */
    multiply_and_reduce(cg, v->p, v->s, PASS_DOT_P, (struct dot_range){DOT_DELTA, DOT_DELTA});

    /* alpha = gamma / delta;  x += alpha p;  r -= alpha s;  u = M^-1 r;  gamma = (r, u) */
    update_and_reduce_residual(cg, forms_direction ? PASS_DIRECTION_AND_STEP : PASS_STEP);
}

static void multiply_u_and_reduce(struct rb_cg_plan *cg)
{
    /* w = A u;  delta = (u, w) */
    multiply_and_reduce(cg, cg->task.vectors.u, cg->task.vectors.w, PASS_DOT_U,
                        from_residual(cg, DOT_DELTA));
}

static void iterate_single_reduction(struct rb_cg_plan *cg)
{
    /* beta = gamma / gamma_old;  alpha = gamma / (delta - beta gamma / alpha_old)
     * p = u + beta p;  s = w + beta s;  x += alpha p;  r -= alpha s;  u = M^-1 r;  gamma = (r, u)
     */
    update_residual(cg, PASS_SINGLE_REDUCTION);
    multiply_u_and_reduce(cg);
}

static void reduce_during_multiply(struct rb_cg_plan *cg)
{
    const struct cg_vectors *v = &cg->task.vectors;
    /* CUDA may run the sum and the SpMV in either order, so the puts must come before both. */
    const bool puts_first =
        dist_spmv_boundary(&cg->spmv).flagged.inbox && !has_custom_preconditioner(cg);
    if (puts_first)
        dist_spmv_begin_remote(&cg->spmv, v->m);
    dots_reduce_begin(&cg->dots, from_residual(cg, DOT_DELTA));

    /* m = M^-1 w;  n = A m */
    precondition(cg, v->w, v->m);
    (puts_first ? dist_spmv_finish : dist_spmv_run)(&cg->spmv, v->m, v->n);
    dots_reduce_end(&cg->dots, from_residual(cg, DOT_DELTA));
}

static void compute_w(struct rb_cg_plan *cg)
{
    /* w = A u;  delta = (u, w) */
    multiply(cg, cg->task.vectors.u, cg->task.vectors.w);
    pass(cg, PASS_START_PIPELINE);
}

/*
 * The recurrences of s, z and w multiply each other's rounding errors, until r is far from b - A x.
 * Replacing r too would disturb the convergence, and these three are enough to keep it close.
 */
static void recompute_products(struct rb_cg_plan *cg)
{
    const struct cg_vectors *v = &cg->task.vectors;

    /* s = A p */
    multiply(cg, v->p, v->s);

    /* z = A M^-1 s */
    if (has_custom_preconditioner(cg)) {
        precondition(cg, v->s, v->q);
        multiply(cg, v->q, v->z);
        update_residual(cg, PASS_DOT_R); /* u has a recurrence of its own then */
    } else {
        memory_copy(cg->comm->gpu, v->w, v->s, cg->vector_bytes);
        pass(cg, PASS_START_PIPELINE); /* so m is M^-1 s */
        multiply(cg, v->m, v->z);
    }
    compute_w(cg);
}

static void iterate_pipelined(struct rb_cg_plan *cg, bool recomputes)
{
    /* beta, alpha, p, s, x, r, u and gamma as with a single reduction
     * z = n + beta z;  w -= alpha z;  delta = (u, w) */
    pass(cg, has_custom_preconditioner(cg) ? PASS_PIPELINED_CUSTOM : PASS_PIPELINED);
    if (recomputes)
        recompute_products(cg);
    reduce_during_multiply(cg);
}

void cg_iterate(struct rb_cg_plan *cg, bool recomputes)
{
    if (cg->options.algorithm == RB_CG_CLASSIC)
        iterate_classic(cg);
    else if (cg->options.algorithm == RB_CG_SINGLE_REDUCTION)
        iterate_single_reduction(cg);
    else
        iterate_pipelined(cg, recomputes);
}

void cg_measure_b(struct rb_cg_plan *cg)
{
    pass_and_reduce(cg, PASS_DOT_B, (struct dot_range){DOT_DELTA, DOT_DELTA});
}

void cg_start(struct rb_cg_plan *cg)
{
    const struct cg_vectors *v = &cg->task.vectors;
    cg->task.set = cg->dots.set = 0; /* as when the graphs were captured */
    if (v->q)
        memory_set(cg->comm->gpu, v->q, 0, cg->vector_bytes);

    /* r = b - A x;  u = M^-1 r;  gamma = (r, u) */
    multiply(cg, v->x, v->s);
    if (cg->options.algorithm == RB_CG_CLASSIC) {
        update_and_reduce_residual(cg, PASS_START);
        return;
    }
    update_residual(cg, PASS_START);
    if (cg->options.algorithm == RB_CG_SINGLE_REDUCTION) {
        multiply_u_and_reduce(cg);
    } else {
        compute_w(cg);
        reduce_during_multiply(cg);
    }
}
