static inline __attribute__((always_inline)) void
TYPED(update_rows)(unsigned updates, bool is_preconditioned, struct cg_vectors vectors,
                   struct cg_scalars scalars, struct span rows, double *dots)
{
    double rr = 0, gamma = 0, delta = 0;
    const int64_t end = span_end(rows);
#pragma omp simd reduction(+ : rr, gamma, delta)
    for (int64_t i = rows.first; i < end; i++)
        TYPED(cg_update)
    (updates, is_preconditioned, &vectors, &scalars, i,
     TYPED(cg_load_element)(updates, is_preconditioned, &vectors, i), &gamma, &rr, &delta);
    dots[DOT_RR] = rr;
    dots[DOT_GAMMA] = gamma;
    dots[DOT_DELTA] = delta;
}

static void TYPED(pass_over_rows)(enum cg_pass pass, const struct cg_vectors *vectors,
                                  const struct cg_scalars *scalars, struct span rows, double *dots)
{
#define AS_CASE(pass, updates)                                                                     \
    case pass:                                                                                     \
        if (vectors->inverse_diagonal)                                                             \
            TYPED(update_rows)(pass, true, *vectors, *scalars, rows, dots);                        \
        else                                                                                       \
            TYPED(update_rows)(pass, false, *vectors, *scalars, rows, dots);                       \
        break;
    switch (pass) {
        EACH_CG_PASS(AS_CASE)
    }
#undef AS_CASE
}
