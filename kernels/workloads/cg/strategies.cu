/*
 * The reduction strategies: cuSPARSE, and one kernel for each pass with its dot products. As in the
 * other solvers, the host waits for each sum. A kernel is told its pass when it runs, since each
 * strategy would otherwise be compiled for each pass.
 */
#include "kernels/krylov/update.cuh"
#include "kernels/lib/reduction/cub.cuh"

/* `DotsOrOne` is a double for a pass that makes one dot product. */
template <class T, class DotsOrOne>
struct PassElement {
    using Term = DotsOrOne;
    unsigned updates;
    cg_vectors vectors;
    cg_scalars scalars;

    __host__ __device__ Term operator()(int64_t i) const
    {
        Dots terms = 0;
        update_element<T>(updates, vectors, scalars, i, load_element<T>(updates, vectors, i),
                          terms);
        if constexpr (std::is_same_v<Term, Dots>)
            return terms;
        else
            return updates & CG_DOT_R ? terms.at[DOT_RR] : terms.at[DOT_DELTA];
    }
};

template <class T, class Op, class Term>
static void pass_with_strategy(const cg_task &task, unsigned updates, Term *sums)
{
    const PassElement<T, Term> update = {updates, task.vectors, task.scalars};
    const PassElement<T, Term> dots = {updates & CG_ANY_DOT, task.vectors, task.scalars};
    const strategy &chosen = *static_cast<const strategy *>(task.pass_data);
    if (updates == dots.updates)
        strategy_reduce<Op>(chosen, dots, task.vectors.count, sums);
    else
        strategy_sweep<Op>(chosen, update, dots, task.vectors.count, dots.updates ? sums : nullptr);
}

extern "C" void cg_pass_strategy(const cg_task *task, cg_pass pass)
{
    const auto makes = [&](cg_dot dot) {
        return cg_makes_dot(pass, task->vectors.preconditioner, dot);
    };
    /* Dots also writes the sums that the pass does not make. None of them is in use by then. */
    with_real(task->dtype, [&](auto real) {
        using T = decltype(real);
        if (makes(DOT_GAMMA) || (makes(DOT_RR) && makes(DOT_DELTA)))
            pass_with_strategy<T, SumEach>(*task, pass, reinterpret_cast<Dots *>(task->sums));
        else
            pass_with_strategy<T, Sum>(*task, pass,
                                       task->sums + (makes(DOT_RR) ? DOT_RR : DOT_DELTA));
    });
}
