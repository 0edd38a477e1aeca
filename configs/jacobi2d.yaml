# Poisson's equation on a square of size x size points.
defaults:
  workload: jacobi2d
benchmarks:
  # `value` is the largest distance from the true solution.
  - name: solve
    size: [64, 100]
    tolerance: 1e-6
    history: 500

  # Sweeps to convergence grow with the size, so sizes are compared at a fixed count.
  - name: sizes
    size: 256..4096 x4
    dtype: f32
    init: random
    tolerance: 0
    max_iters: 200
