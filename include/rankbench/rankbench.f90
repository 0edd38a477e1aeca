! The Fortran 2003 interface to CG, on one GPU and over MPI. cg.h and distributed.h describe each
! argument. Compile this file with your program, since no two compilers read the same .mod file:
! `pkg-config --variable=fortran_module rankbench` gives its path.
!
! Arrays are passed as type(c_ptr): use c_loc, or c_devloc in CUDA Fortran. A plan, a comm, a matrix
! and a stream are type(c_ptr) too. Every member of a type starts as zero.
module rankbench
    use, intrinsic :: iso_c_binding
    implicit none

    integer(c_int), parameter :: RB_SUCCESS = 0
    integer(c_int), parameter :: RB_F32 = 1, RB_F64 = 2, RB_I64 = 4
    integer(c_int), parameter :: RB_OP_SUM = 0, RB_OP_MIN = 3, RB_OP_MAX = 4
    integer(c_int), parameter :: RB_SPMV_AUTO = 0, RB_SPMV_DIA = 1, RB_SPMV_MERGE_PATH = 3
    integer(c_int), parameter :: RB_SPMV_SORTED = 4, RB_SPMV_COMPRESSED = 6, RB_SPMV_JAGGED = 7
    integer(c_int), parameter :: RB_CG_CLASSIC = 0, RB_CG_SINGLE_REDUCTION = 1, RB_CG_PIPELINED = 2
    integer(c_int), parameter :: RB_CG_NONE = 0, RB_CG_JACOBI = 1, RB_CG_CUSTOM = 2, RB_CG_NEVER = -1
    integer(c_int), parameter :: RB_CG_CONVERGED = 1, RB_CG_MAX_ITERATIONS = 2
    integer(c_int), parameter :: RB_CG_NOT_FINITE = 3, RB_CG_BREAKDOWN = 4
    integer(c_int), parameter :: RB_TRANSPORT_MPI = 0, RB_TRANSPORT_MPI_GPU = 1
    integer(c_int), parameter :: RB_TRANSPORT_NCCL = 2, RB_TRANSPORT_NVSHMEM = 3
    integer(c_int), parameter :: RB_TRANSPORT_IPC = 4
    integer(c_int), parameter :: RB_ALLREDUCE_AUTO = 0, RB_ALLREDUCE_NATIVE = 1
    integer(c_int), parameter :: RB_ALLREDUCE_ONE_SHOT = 2, RB_ALLREDUCE_TWO_SHOT = 3
    integer(c_int), parameter :: RB_ALLREDUCE_RING = 4, RB_ALLREDUCE_TREE = 5

    ! Its offsets and indices count from 0.
    type, bind(c) :: rb_csr
        integer(c_int) :: type = 0
        integer(c_int32_t) :: rows = 0, columns = 0, entries = 0
        type(c_ptr) :: row_offsets = c_null_ptr, column_indices = c_null_ptr, values = c_null_ptr
    end type

    type, bind(c) :: rb_cg_options
        integer(c_int) :: algorithm = 0, preconditioner = 0, format = 0
        logical(c_bool) :: reproducible = .false.
        integer(c_int64_t) :: recompute_every = 0
        type(c_ptr) :: inverse_diagonal = c_null_ptr
        type(c_funptr) :: precondition = c_null_funptr
        type(c_ptr) :: precondition_data = c_null_ptr
        integer(c_int64_t) :: reserved(8) = 0
    end type

    type, bind(c) :: rb_cg_system
        type(c_ptr) :: b = c_null_ptr, x = c_null_ptr
        real(c_double) :: tolerance = 0
        integer(c_int64_t) :: max_iterations = 0
        type(c_ptr) :: start = c_null_ptr
        integer(c_int64_t) :: check_every = 0
        type(c_ptr) :: history = c_null_ptr
        integer(c_int64_t) :: reserved(4) = 0
    end type

    type, bind(c) :: rb_cg_result
        integer(c_int) :: stop = 0
        integer(c_int64_t) :: iterations = 0
        real(c_double) :: residual = 0
        integer(c_int64_t) :: reserved(4) = 0
    end type

    type, bind(c) :: rb_comm_options
        integer(c_int) :: halo = 0, allreduce = 0
        logical(c_bool) :: trusts_arguments = .false.
        type(c_ptr) :: message = c_null_ptr
        integer(c_size_t) :: message_size = 0
        integer(c_int) :: algorithm = 0
        real(c_float) :: timeout_seconds = 0
        logical(c_bool) :: runs_alone = .false.
        integer(c_int64_t) :: reserved(6) = 0
    end type

    ! With an index_base of 1, its offsets and indices count from 1.
    type, bind(c) :: rb_dist_csr
        integer(c_int) :: type = 0
        integer(c_int32_t) :: rows = 0, entries = 0
        type(c_ptr) :: row_offsets = c_null_ptr, column_indices = c_null_ptr, values = c_null_ptr
        type(c_ptr) :: row_indices = c_null_ptr
        integer(c_int) :: index_base = 0
        integer(c_int64_t) :: reserved(4) = 0
    end type

    interface
        integer(c_int) function rb_cg_plan_create(plan, matrix, options, stream) bind(c)
            import
            type(c_ptr), intent(out) :: plan
            type(rb_csr), intent(in) :: matrix
            type(rb_cg_options), intent(in) :: options
            type(c_ptr), value :: stream
        end function

        integer(c_int) function rb_cg_solve(plan, system, result, stream) bind(c)
            import
            type(c_ptr), value :: plan, stream
            type(rb_cg_system), intent(in) :: system
            type(rb_cg_result), intent(out) :: result
        end function

        subroutine rb_cg_plan_destroy(plan) bind(c)
            import
            type(c_ptr), value :: plan
        end subroutine

        ! Those below are in librankbench-mpi. `ranks` is a communicator of the module `mpi`, or the
        ! MPI_VAL of one from `mpi_f08`.
        integer(c_int) function rb_comm_create(comm, ranks, options) bind(c, name='rb_comm_create_f')
            import
            type(c_ptr), intent(out) :: comm
            integer(c_int), value :: ranks
            type(rb_comm_options), intent(in) :: options
        end function

        subroutine rb_comm_destroy(comm) bind(c)
            import
            type(c_ptr), value :: comm
        end subroutine

        integer(c_int) function rb_comm_alloc(comm, buffer, bytes) bind(c)
            import
            type(c_ptr), value :: comm
            type(c_ptr), intent(out) :: buffer
            integer(c_size_t), value :: bytes
        end function

        integer(c_int) function rb_comm_allreduce(comm, send, receive, count, type, op, stream) bind(c)
            import
            type(c_ptr), value :: comm, send, receive, stream
            integer(c_int64_t), value :: count
            integer(c_int), value :: type, op
        end function

        integer(c_int) function rb_dist_matrix_create(matrix, comm, rows, stream) bind(c)
            import
            type(c_ptr), intent(out) :: matrix
            type(c_ptr), value :: comm, stream
            type(rb_dist_csr), intent(in) :: rows
        end function

        subroutine rb_dist_matrix_destroy(matrix) bind(c)
            import
            type(c_ptr), value :: matrix
        end subroutine

        integer(c_int) function rb_dist_cg_plan_create(plan, matrix, options, stream) bind(c)
            import
            type(c_ptr), intent(out) :: plan
            type(c_ptr), value :: matrix, stream
            type(rb_cg_options), intent(in) :: options
        end function

        ! Give c_null_ptr for the options.
        integer(c_int) function rb_dist_spmv_plan_create(plan, matrix, options, stream) bind(c)
            import
            type(c_ptr), intent(out) :: plan
            type(c_ptr), value :: matrix, options, stream
        end function

        integer(c_int) function rb_dist_spmv(plan, x, y, stream) bind(c)
            import
            type(c_ptr), value :: plan, x, y, stream
        end function

        subroutine rb_dist_spmv_plan_destroy(plan) bind(c)
            import
            type(c_ptr), value :: plan
        end subroutine
    end interface

contains

    function rb_status_message(status) result(message)
        integer(c_int), intent(in) :: status
        character(len=:), allocatable :: message
        character(kind=c_char), pointer :: characters(:)
        interface
            type(c_ptr) function message_in_c(status) bind(c, name='rb_status_message')
                import
                integer(c_int), value :: status
            end function
            integer(c_size_t) function strlen(text) bind(c)
                import
                type(c_ptr), value :: text
            end function
        end interface
        call c_f_pointer(message_in_c(status), characters, [strlen(message_in_c(status))])
        allocate (character(len=size(characters)) :: message)
        message = transfer(characters, message)
    end function
end module
