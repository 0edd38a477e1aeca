# A first look, in under a minute: every workload at a modest size, on the GPU if there is one.
defaults:
  timer: wall # one timer for all, so that the GPU is ranked against the CPU too
  min_samples: 5
  max_seconds: 0.1
benchmarks:
  - workload: stream
    size: 2^24
  - workload: reduce
    dtype: f32
    size: 2^12..2^24 x16
  - workload: spmv
    matrix: [laplace2d, powerlaw]
    size: 2^18
  - workload: jacobi1d
    size: 2^18
    history: 50
  - workload: jacobi2d
    size: 64
  - workload: jor
    size: 256
  - workload: pi-quad
    size: 2^24
  - workload: pi-mc
    size: 2^20
