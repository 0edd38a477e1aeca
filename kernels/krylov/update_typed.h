HOST_DEVICE real TYPED(cg_direction)(const struct cg_scalars *scalars, real u, real p)
{
    const real next = u + (real)scalars->beta * p;
    return cg_keeps_direction(scalars) ? p : next;
}

HOST_DEVICE real TYPED(cg_load)(bool is_needed, const void *vector, int64_t i)
{
    return is_needed ? ((const real *)vector)[i] : 0;
}

HOST_DEVICE void TYPED(cg_store)(bool has_changed, void *vector, int64_t i, real value)
{
    if (has_changed)
        ((real *)vector)[i] = value;
}

HOST_DEVICE real TYPED(cg_stream)(bool streams, bool is_needed, const void *vector, int64_t i)
{
#ifdef __CUDA_ARCH__
    if (streams && is_needed)
        return __ldcs((const real *)vector + i);
#else
    (void)streams;
#endif
    return TYPED(cg_load)(is_needed, vector, i);
}

HOST_DEVICE void TYPED(cg_store_x)(unsigned updates, void *x, int64_t i, real value)
{
#ifdef __CUDA_ARCH__
    if (updates & CG_STREAM_X && cg_moves_x(updates))
        return __stcs((real *)x + i, value);
#endif
    TYPED(cg_store)(cg_moves_x(updates), x, i, value);
}

/* One element of each vector. */
struct TYPED(cg_element) {
    real x, r, u, p, s, w, z, n, m, q, inverse_diagonal;
};

/* What a pass reads. It is apart from the update, so that a GPU has all loads in flight at once,
 * and can start them before it knows the scalars. */
HOST_DEVICE __attribute__((always_inline)) struct TYPED(cg_element)
    TYPED(cg_load_element)(unsigned updates, enum rb_cg_preconditioner preconditioner,
                           const struct cg_vectors *vectors, int64_t i)
{
    const bool is_preconditioned = preconditioner != RB_CG_NONE;
    const bool starts = updates & CG_FIRST_RESIDUAL;
    const bool makes_u = preconditioner == RB_CG_JACOBI && updates & CG_PRECONDITION_R;
    const bool makes_m = preconditioner == RB_CG_JACOBI && updates & CG_PRECONDITION_W;
    const bool reads_u = updates & (CG_DIRECTION | CG_DOT_U) || (updates & CG_DOT_R && !makes_u);
    const bool reads_r =
        updates & (CG_STEP | CG_DOT_R | CG_DOT_B) || (reads_u && !is_preconditioned);
    const bool reads_s = starts || updates & (CG_RECUR_S | CG_STEP | CG_DOT_P);
    const bool reads_w = updates & (CG_RECUR_S | CG_RECUR_W | CG_DOT_U) || makes_m;
    const struct TYPED(cg_element) element = {
        TYPED(cg_stream)(updates & CG_STREAM_X, cg_moves_x(updates), vectors->x, i),
        TYPED(cg_load)(reads_r, starts || updates & CG_DOT_B ? vectors->b : vectors->r, i),
        TYPED(cg_load)(reads_u && is_preconditioned, vectors->u, i),
        TYPED(cg_load)(updates & (CG_DIRECTION | CG_DOT_P) || cg_moves_x(updates), vectors->p, i),
        TYPED(cg_stream)(updates & CG_STREAM_S, reads_s, vectors->s, i),
        TYPED(cg_load)(reads_w, vectors->w, i),
        TYPED(cg_load)(updates & CG_RECUR_W, vectors->z, i),
        TYPED(cg_load)(updates & CG_RECUR_W, vectors->n, i),
        TYPED(cg_load)(updates & CG_RECUR_U, vectors->m, i),
        TYPED(cg_load)(updates & CG_RECUR_U, vectors->q, i),
        TYPED(cg_load)(makes_u || makes_m, vectors->inverse_diagonal, i),
    };
    return element;
}

/* Element i of a pass, which adds to the dot products that it makes. */
HOST_DEVICE __attribute__((always_inline)) void
TYPED(cg_update)(unsigned updates, enum rb_cg_preconditioner preconditioner,
                 const struct cg_vectors *vectors, const struct cg_scalars *scalars, int64_t i,
                 struct TYPED(cg_element) old, double *gamma, double *rr, double *delta)
{
    const bool is_preconditioned = preconditioner != RB_CG_NONE;
    const bool starts = updates & CG_FIRST_RESIDUAL;
    const bool makes_u = preconditioner == RB_CG_JACOBI && updates & CG_PRECONDITION_R;
    const bool makes_m = preconditioner == RB_CG_JACOBI && updates & CG_PRECONDITION_W;
    real x = old.x, r = old.r, u = old.u, p = old.p, s = old.s, w = old.w, z = old.z;
    const real alpha = (real)scalars->alpha, beta = (real)scalars->beta;

    if (starts) {
        r -= s;
        s = 0;
    }
    if (updates & CG_CATCH_UP_X)
        x += (real)scalars->alpha_old * p;
    if (updates & CG_DIRECTION)
        p = TYPED(cg_direction)(scalars, is_preconditioned ? u : r, p);
    if (updates & CG_RECUR_S)
        s = w + beta * s;
    if (updates & CG_STEP) {
        x += alpha * p;
        r -= alpha * s;
    }
    if (updates & CG_RECUR_W) {
        z = old.n + beta * z;
        w -= alpha * z;
    }
    const real q = old.m + beta * old.q;
    if (updates & CG_RECUR_U)
        u -= alpha * q;
    u = makes_u ? old.inverse_diagonal * r : is_preconditioned ? u : r;

    if (cg_makes_dot(updates, is_preconditioned, DOT_GAMMA))
        *gamma += (double)r * u;
    if (updates & CG_DOT_R)
        *rr += cg_rr_to_add(scalars, (double)r * r);
    if (updates & CG_DOT_P)
        *delta += (double)p * s;
    if (updates & CG_DOT_U)
        *delta += (double)u * w;
    if (updates & CG_DOT_B) /* a b that underflows must not pass for zeros */
        *delta += r == 0 ? 0 : max_or_nan((double)r * r, DBL_MIN);

    TYPED(cg_store_x)(updates, vectors->x, i, x);
    TYPED(cg_store)(starts || updates & CG_STEP, vectors->r, i, r);
    TYPED(cg_store)(makes_u || updates & CG_RECUR_U, vectors->u, i, u);
    TYPED(cg_store)(updates & CG_RECUR_U, vectors->q, i, q);
    TYPED(cg_store)(starts || updates & CG_DIRECTION, vectors->p, i, p);
    TYPED(cg_store)(starts || updates & CG_RECUR_S, vectors->s, i, s);
    TYPED(cg_store)(updates & CG_RECUR_W, vectors->w, i, w);
    TYPED(cg_store)(starts ? vectors->z != NULL : updates & CG_RECUR_W, vectors->z, i, z);
    TYPED(cg_store)(makes_m, vectors->m, i, old.inverse_diagonal * w);
}
