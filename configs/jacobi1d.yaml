# Steady heat in a rod.
defaults:
  workload: jacobi1d
benchmarks:
  # Solves until the residual is at most `tolerance`, and shows it every `history` sweeps.
  - name: solve
    size: 4Mi
    left: 5
    right: 10
    tolerance: 1e-4
    history: 10

  # A fixed number of sweeps, with the residual after each, after every tenth, and never.
  - name: cost-of-the-norm
    size: 4Mi
    dtype: f32
    init: random
    tolerance: 0
    max_iters: 200
    check_every: [1, 10, 0]
