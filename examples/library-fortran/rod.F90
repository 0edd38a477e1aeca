! Steady heat in a rod whose ends are held at 0: -u'' = 2 on (0, 1), by CG on one GPU. The finite
! differences are exact for the solution, u = x (1 - x).
program rod
    use, intrinsic :: iso_fortran_env, only: error_unit
    use rankbench
    implicit none

    integer, parameter :: n = 999
    real(c_double), parameter :: h = 1d0/(n + 1)
    integer(c_int32_t), pointer :: offsets(:), columns(:)
    real(c_double), pointer :: values(:), b(:), u(:)
    type(rb_csr) :: matrix
    type(rb_cg_result) :: result
    type(c_ptr) :: plan
    integer :: row, column, entries
    real(c_double) :: error

    call c_f_pointer(new_array(4*(n + 1)), offsets, [n + 1])
    call c_f_pointer(new_array(4*3*n), columns, [3*n])
    call c_f_pointer(new_array(8*3*n), values, [3*n])
    call c_f_pointer(new_array(8*n), b, [n])
    call c_f_pointer(new_array(8*n), u, [n])

    entries = 0
    do row = 1, n
        offsets(row) = entries
        do column = max(1, row - 1), min(n, row + 1)
            entries = entries + 1
            columns(entries) = column - 1
            values(entries) = merge(2, -1, column == row)/h**2
        end do
    end do
    offsets(n + 1) = entries
    b = 2

    matrix = rb_csr(RB_F64, n, n, entries, c_loc(offsets), c_loc(columns), c_loc(values))
    call check(rb_cg_plan_create(plan, matrix, rb_cg_options(preconditioner=RB_CG_JACOBI), c_null_ptr))
    call check(rb_cg_solve(plan, rb_cg_system(c_loc(b), c_loc(u), 1d-10, 10*n), result, c_null_ptr))
    call rb_cg_plan_destroy(plan)

    error = maxval([(abs(u(row) - row*h*(1 - row*h)), row=1, n)])
    print '(i0, a, es8.2, a, es8.2)', result%iterations, ' iterations, residual ', result%residual, &
        ', error ', error
    if (result%stop /= RB_CG_CONVERGED .or. .not. error < 1d-9) stop 1

contains

    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status == RB_SUCCESS) return
        write (error_unit, '(2a)') 'rod: ', rb_status_message(status)
        stop 1
    end subroutine

    ! Managed memory needs no CUDA Fortran, and keeps the example short. cudaMalloc is faster.
    type(c_ptr) function new_array(bytes)
        integer, intent(in) :: bytes
#ifdef RB_WITH_CUDA
        integer(c_int), parameter :: RB_ERROR_CUDA = 1000, ATTACH_GLOBAL = 1
        integer(c_int) :: status
        interface
            integer(c_int) function malloc_managed(array, bytes, flags) bind(c, name='cudaMallocManaged')
                import
                type(c_ptr), intent(out) :: array
                integer(c_size_t), value :: bytes
                integer(c_int), value :: flags
            end function
        end interface
        status = malloc_managed(new_array, int(bytes, c_size_t), ATTACH_GLOBAL)
        if (status /= 0) call check(RB_ERROR_CUDA + status)
#else
        ! The library's first call then says that it has no CUDA.
        real(c_double), pointer :: words(:)
        allocate (words(bytes/8 + 1))
        new_array = c_loc(words)
#endif
    end function
end program
