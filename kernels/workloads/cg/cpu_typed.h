static inline __attribute__((always_inline)) void
TYPED(update_rows)(unsigned updates, enum rb_cg_preconditioner preconditioner,
                   struct cg_vectors vectors, struct cg_scalars scalars, struct span rows,
                   double *dots)
{
    double rr = 0, gamma = 0, delta = 0;
    const int64_t end = span_end(rows);
#pragma omp simd reduction(+ : rr, gamma, delta)
    for (int64_t i = rows.first; i < end; i++)
        TYPED(cg_update)
    (updates, preconditioner, &vectors, &scalars, i,
     TYPED(cg_load_element)(updates, preconditioner, &vectors, i), &gamma, &rr, &delta);
    dots[DOT_RR] = rr;
    dots[DOT_GAMMA] = gamma;
    dots[DOT_DELTA] = delta;
}

static void TYPED(pass_over_rows)(enum cg_pass pass, const struct cg_vectors *vectors,
                                  const struct cg_scalars *scalars, struct span rows, double *dots)
{
#define AS_CASE(pass, updates)                                                                     \
    case pass:                                                                                     \
        if (vectors->preconditioner == RB_CG_JACOBI)                                               \
            TYPED(update_rows)(pass, RB_CG_JACOBI, *vectors, *scalars, rows, dots);                \
        else if (vectors->preconditioner == RB_CG_CUSTOM)                                          \
            TYPED(update_rows)(pass, RB_CG_CUSTOM, *vectors, *scalars, rows, dots);                \
        else                                                                                       \
            TYPED(update_rows)(pass, RB_CG_NONE, *vectors, *scalars, rows, dots);                  \
        break;
    switch (pass) {
        EACH_CG_PASS(AS_CASE)
    }
#undef AS_CASE
}
