/*
 * The iterations of cg.c as one resident kernel. The
 * passes and scalars are the same. An exchange travels beside a sum where the algorithm allows, so
 * an iteration waits twice, or once if it is pipelined.
 */
#include "kernels/distributed/resident.cuh"
#include "kernels/krylov/control.cuh"

enum { AREA_OF_DELTA, AREA_OF_RESIDUAL };

template <class T, rb_cg_algorithm Algorithm>
struct ResidentCg {
    static constexpr bool IS_CLASSIC = Algorithm == RB_CG_CLASSIC;
    static constexpr bool IS_PIPELINED = Algorithm == RB_CG_PIPELINED;

    ResidentBlock<T> block;
    /* These two are in shared memory, since the SpMV needs the registers. */
    cg_vectors &own;
    cg_control &control;
    int set;
    double totals[CG_DOTS];
    T *externals_of_u; /* for the classic algorithm */

    /* The vector that is multiplied. */
    __host__ __device__ static auto factor(bool has_m)
    {
        return IS_CLASSIC     ? &cg_vectors::p
               : IS_PIPELINED ? (has_m ? &cg_vectors::m : &cg_vectors::w)
                              : (has_m ? &cg_vectors::u : &cg_vectors::r);
    }

    /* Calls visit(member) for each vector that changes, the most used first. */
#pragma nv_exec_check_disable
    template <class Visit>
    __host__ __device__ static void for_each_vector(bool has_m, Visit visit)
    {
        visit(&cg_vectors::r);
        visit(&cg_vectors::s);
        visit(&cg_vectors::p);
        if (has_m)
            visit(&cg_vectors::u);
        if (!IS_CLASSIC)
            visit(&cg_vectors::w);
        if (IS_PIPELINED) {
            visit(&cg_vectors::n);
            visit(&cg_vectors::z);
        }
        if (has_m && IS_PIPELINED)
            visit(&cg_vectors::m);
        visit(&cg_vectors::x);
    }

    __device__ ResidentCg(const resident_matrix &plan, const cg_task &task, cg_vectors &own,
                          cg_control &control)
        : block(plan), own(own), control(control), set(task.set),
          externals_of_u(block.take_shared(IS_CLASSIC ? plan.max_externals : 0))
    {
        const bool has_m = task.vectors.preconditioner;
        cg_vectors loaded = {block.rows, task.vectors.preconditioner};
        for_each_vector(has_m, [&](auto member) {
            loaded.*member = block.load(member == factor(has_m) ? block.factor : block.new_vector(),
                                        task.vectors.*member);
        });
        if (has_m) {
            loaded.inverse_diagonal = block.load(block.new_vector(), task.vectors.inverse_diagonal);
        } else {
            loaded.u = loaded.r;
            loaded.m = loaded.w;
        }
        if (threadIdx.x == 0)
            own = loaded;
        for (int dot = 0; dot < CG_DOTS; dot++)
            totals[dot] = task.totals[dot];
        block.begin(IS_CLASSIC);
        if (IS_CLASSIC) {
            block.exchange(vector(own.u), externals_of_u);
            __syncthreads();
        }
    }

    __device__ static T *vector(void *elements)
    {
        return static_cast<T *>(elements);
    }

    __device__ int first_dot() const
    {
        return own.preconditioner ? DOT_GAMMA : DOT_RR;
    }

    template <unsigned Updates>
    __device__ Dots pass()
    {
        const cg_scalars scalars = cg_scalars_for(Updates, control.scalars[set], totals);
        const cg_vectors vectors = own;
        set = cg_set_after(Updates, set);
        if (threadIdx.x == 0)
            control.scalars[set] = scalars;
        Dots sums = 0;
        block.template for_each<IS_CLASSIC ? 2 : 1>(
            block.rows, [&](int row) { return load_element<T>(Updates, vectors, row); },
            [&](int row, Element<T> old) {
                update_element<T>(Updates, vectors, scalars, row, old, sums);
            });
        return sums;
    }

    /* y = A x, where x is the factor. Returns the thread's terms of (x, y). */
    __device__ double multiply(void *y)
    {
        double sum = 0;
        block.multiply([&](int row, T row_sum) {
            sum += double(block.factor[row]) * row_sum;
            vector(y)[row] = row_sum;
        });
        return sum;
    }

    __device__ void iterate_classic()
    {
        /* p = u + beta p, on the externals too: so only u travels, and before beta is known */
        const cg_scalars next = cg_scalars_for(PASS_DIRECTION, control.scalars[set], totals);

        const auto update = [&](int count, const T *u, T *p) {
            block.for_each(
                count, [=](int i) { return u[i]; },
                [&](int i, T u) { p[i] = next_direction(next, u, p[i]); });
        };
        update(block.rows, vector(own.u), block.factor);
        update(block.externals, externals_of_u, block.factor + block.rows);
        __syncthreads();

        /* s = A p;  delta = (p, s) */
        double delta[] = {multiply(own.s)};
        block.template contribute<Sum, AREA_OF_DELTA>(delta);
        block.template await_totals<Sum, AREA_OF_DELTA>(delta);
        totals[DOT_DELTA] = delta[0];

        /* x += alpha p;  r -= alpha s;  u = M^-1 r;  gamma = (r, u) */
        const Dots sums = pass<PASS_STEP>();
        double residual[] = {sums.at[DOT_GAMMA], sums.at[DOT_RR]};
        block.template contribute<Sum, AREA_OF_RESIDUAL>(residual, first_dot());
        block.exchange(vector(own.u), externals_of_u);
        block.template await_totals<Sum, AREA_OF_RESIDUAL>(residual, first_dot());
        totals[DOT_GAMMA] = residual[DOT_GAMMA];
        totals[DOT_RR] = residual[DOT_RR];
    }

    __device__ void iterate_single_reduction()
    {
        Dots sums = pass<PASS_SINGLE_REDUCTION>();
        __syncthreads();

        /* w = A u;  delta = (u, w) */
        block.exchange();
        __syncthreads();
        sums.at[DOT_DELTA] = multiply(own.w);
        block.template contribute<Sum, AREA_OF_RESIDUAL>(sums.at, first_dot());
        block.template await_totals<Sum, AREA_OF_RESIDUAL>(totals, first_dot());
    }

    __device__ void iterate_pipelined()
    {
        const Dots sums = pass<PASS_PIPELINED>();
        block.template contribute<Sum, AREA_OF_RESIDUAL>(sums.at, first_dot());

        /* n = A m */
        block.exchange();
        __syncthreads();
        multiply(own.n);
        block.template await_totals<Sum, AREA_OF_RESIDUAL>(totals, first_dot());
    }

    /* Leaves all that the other kernels go on from. */
    __device__ void end(const cg_task &task)
    {
        for_each_vector(own.preconditioner, [&](auto member) {
            block.store(task.vectors.*member, vector(own.*member));
        });
        block.end();
        if (thread_index() > 0)
            return;
        for (cg_scalars &scalars : task.control->scalars)
            scalars = control.scalars[set];
        for (int dot = 0; dot < CG_DOTS; dot++)
            const_cast<double *>(task.totals)[dot] = totals[dot];
    }
};

template <class T, rb_cg_algorithm Algorithm>
__global__ static void __launch_bounds__(RESIDENT_THREADS, 1)
    iterate_resident(const __grid_constant__ resident_matrix plan,
                     const __grid_constant__ cg_resident_run run)
{
    __shared__ cg_vectors own;
    __shared__ cg_control control;
    if (threadIdx.x == 0)
        control = *run.task.control;
    __syncthreads();
    if (control.status.stop)
        return;
    ResidentCg<T, Algorithm> cg(plan, run.task, own, control);
    for (int i = 0; i < run.iterations &&
                    check_last_iteration(run.task, control, control.scalars[cg.set].iteration,
                                         cg.totals[DOT_RR], false);
         i++)
        if constexpr (Algorithm == RB_CG_CLASSIC)
            cg.iterate_classic();
        else if constexpr (Algorithm == RB_CG_SINGLE_REDUCTION)
            cg.iterate_single_reduction();
        else
            cg.iterate_pipelined();
    cg.end(run.task);
}

/* Calls `use` with the algorithm as a constant. */
template <class Use>
static auto with_algorithm(rb_cg_algorithm algorithm, Use use)
{
    return algorithm == RB_CG_CLASSIC
               ? use(std::integral_constant<rb_cg_algorithm, RB_CG_CLASSIC>())
           : algorithm == RB_CG_PIPELINED
               ? use(std::integral_constant<rb_cg_algorithm, RB_CG_PIPELINED>())
               : use(std::integral_constant<rb_cg_algorithm, RB_CG_SINGLE_REDUCTION>());
}

const void *cg_resident_kernel(dtype dtype, rb_cg_algorithm algorithm)
{
    return with_algorithm(algorithm, [&](auto constant) {
        constexpr rb_cg_algorithm ALGORITHM = decltype(constant)::value;
        return reinterpret_cast<const void *>(dtype == DTYPE_F32
                                                  ? iterate_resident<float, ALGORITHM>
                                                  : iterate_resident<double, ALGORITHM>);
    });
}

resident_vectors cg_resident_vectors(const rb_cg_options *options)
{
    const bool is_classic = options->algorithm == RB_CG_CLASSIC, has_m = options->preconditioner;
    /* The inverse diagonal comes in, and the factor goes out. cg.c lists the vectors moved. */
    resident_vectors vectors = {has_m - 1, is_classic,
                                (options->algorithm == RB_CG_PIPELINED ? 15 : 10) + 3 * has_m};
    with_algorithm(options->algorithm, [&](auto constant) {
        ResidentCg<double, decltype(constant)::value>::for_each_vector(
            has_m, [&](auto) { vectors.count++; });
    });
    return vectors;
}
