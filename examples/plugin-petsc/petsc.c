/* PETSc's CG with algebraic multigrid, on the host. PETSC_OPTIONS can change the solver. */
#include <petscksp.h>
#include <rankbench/plugin.h>

struct solver {
    Mat matrix;
    Vec b, x;
    KSP ksp;
};

static void destroy(void *state)
{
    struct solver *solver = state;
    KSPDestroy(&solver->ksp);
    VecDestroy(&solver->x);
    VecDestroy(&solver->b);
    MatDestroy(&solver->matrix);
}

/* A case may leave some ranks idle, so each rank starts PETSc alone. Signals stay rankbench's. */
static PetscErrorCode start_petsc(void)
{
    if (PetscInitializeCalled)
        return 0;
    PETSC_COMM_WORLD = MPI_COMM_SELF;
    PetscCall(PetscOptionsSetValue(NULL, "-no_signal_handler", NULL));
    return PetscInitializeNoArguments();
}

/* The vectors are rankbench's own arrays. PETSc copies the matrix. */
static PetscErrorCode wrap_system(const struct rb_cg_args *args, struct solver *solver)
{
    MPI_Comm comm = rb_mpi_comm(args->context);
    const struct rb_csr *csr = &args->matrix;
    const PetscInt rows = csr->rows, all_rows = csr->columns;
    PetscCall(MatCreateMPIAIJWithArrays(comm, rows, rows, all_rows, all_rows, csr->row_offsets,
                                        csr->column_indices, csr->values, &solver->matrix));
    PetscCall(MatSetOption(solver->matrix, MAT_SPD, PETSC_TRUE));
    PetscCall(VecCreateMPIWithArray(comm, 1, rows, all_rows, args->b, &solver->b));
    return VecCreateMPIWithArray(comm, 1, rows, all_rows, args->x, &solver->x);
}

static PetscErrorCode build_solver(const struct rb_cg_args *args, struct solver *solver)
{
    PC preconditioner;
    const PetscInt max_iterations = (PetscInt)PetscMin(args->max_iterations, PETSC_MAX_INT);
    PetscCall(KSPCreate(rb_mpi_comm(args->context), &solver->ksp));
    PetscCall(KSPSetOperators(solver->ksp, solver->matrix, solver->matrix));
    PetscCall(KSPSetType(solver->ksp, KSPCG));
    PetscCall(KSPGetPC(solver->ksp, &preconditioner));
    PetscCall(PCSetType(preconditioner, rb_param_word(args->context, "pc")));
    /* PETSc's default is the preconditioned residual, and the tolerance is for the plain one. */
    PetscCall(KSPSetNormType(solver->ksp, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetTolerances(solver->ksp, args->tolerance, 0, PETSC_DEFAULT, max_iterations));
    PetscCall(KSPSetInitialGuessNonzero(solver->ksp, PETSC_TRUE));
    PetscCall(KSPSetFromOptions(solver->ksp));
    return KSPSetUp(solver->ksp); /* builds the hierarchy now, so that it counts as set-up */
}

static void setup(struct rb_cg_args *args)
{
    _Static_assert(sizeof(PetscInt) == 4 && sizeof(PetscScalar) == sizeof(double),
                   "this example is for a PETSc with 32-bit indices and real doubles");
    struct solver *solver = args->state = rb_alloc_host(args->context, sizeof *solver);
    if (!solver)
        return;
    rb_defer(args->context, destroy, solver);
    if (start_petsc() || wrap_system(args, solver) || build_solver(args, solver))
        rb_fail(args->context, "PETSc's set-up failed; see its message");
}

/* rankbench writes to the arrays between runs, so PETSc must forget the norms that it has kept. */
static PetscErrorCode mark_as_changed(Vec vector)
{
    PetscScalar *array;
    PetscCall(VecGetArray(vector, &array));
    return VecRestoreArray(vector, &array);
}

static PetscErrorCode solve(const struct solver *solver, PetscInt *iterations,
                            KSPConvergedReason *reason)
{
    PetscCall(mark_as_changed(solver->b));
    PetscCall(mark_as_changed(solver->x));
    PetscCall(KSPSolve(solver->ksp, solver->b, solver->x));
    PetscCall(KSPGetIterationNumber(solver->ksp, iterations));
    return KSPGetConvergedReason(solver->ksp, reason);
}

static void run(struct rb_cg_args *args)
{
    PetscInt iterations = 0;
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    if (solve(args->state, &iterations, &reason))
        rb_fail(args->context, "PETSc's solve failed; see its message");
    else if (reason < 0 && reason != KSP_DIVERGED_ITS)
        rb_fail(args->context, "PETSc stopped with %s", KSPConvergedReasons[reason]);
    args->iterations = iterations;
}

RB_PLUGIN(plugin)
{
    const struct rb_param params[] = {
        {"pc", "PETSc's preconditioner", RB_WORD, "gamg", .words = "gamg, bjacobi, jacobi, none"},
        {0},
    };
    const struct rb_variant variant = {
        .name = "petsc",
        .help = "PETSc's CG, by default with algebraic multigrid",
        .space = RB_HOST,
        .dtypes = "f64",
        .params = params,
    };
    rb_add_cg(plugin, &variant, setup, run);
}
