# Checks --predict on one machine: 2 and 4 of its cores predict 16. docs/predict.md has the commands.
# The model was not developed on these cases. After you use them to change it, choose new ones.
defaults:
  variant: cpu
  ranks: [2, all]
  cache: hot
  min_samples: 5
  max_seconds: 0.1
  tolerance: 0
  max_iters: 12

# On 16 ranks, the small sizes are bound by their messages, and the large ones by their memory.
benchmarks:
  - workload: jacobi2d
    size: [600, 3000]
    init: random

  - workload: cg
    matrix: laplace3d
    algorithm: single-reduction
    size: [64000, 512000]

  - workload: jor
    matrix: laplace3d
    size: 216000

  - workload: spmv
    matrix: laplace3d
    size: [110592, 4096000]

  - workload: jacobi1d
    size: 3000000

  - workload: stream
    size: 24000000

  - workload: pi-quad # bound by arithmetic
    size: 10000000
