# The suite behind docs/performance.md: one GPU, cold cache, every case verified.
# First write its matrices: python3 tools/make_matrices.py matrices

# A short time shifts from one set-up to the next. With ten of them, `compare` sees how far.
short: &short
  setups: 10
  min_samples: 200

# The wall clock includes the host, so its cases sample until time is up. That shows `compare` how
# far each of them drifts.
fixed_sweeps: &fixed_sweeps
  variant: [textbook, tuned]
  tolerance: 0
  min_samples: 7
  target_ci: 0
  max_seconds: 0.4

stencil: &stencil
  <<: *fixed_sweeps
  dtype: f32
  init: random

cg: &cg
  <<: *fixed_sweeps
  workload: cg
  variant: [library, tuned, reproducible]
  max_iters: 200

sums: &sums
  name: sums
  workload: reduce
  variant: [cub, cub-atomic, tuned, cub-reproducible, reproducible]
  dtype: [f32, f64]
  timer: events

# cub-reproducible is wrong on long sums of f32: see docs/workloads.md.
long_f32: &long_f32
  <<: *sums
  variant: [cub, cub-atomic, tuned, reproducible]
  dtype: f32

spmv: &spmv
  name: spmv
  workload: spmv
  variant: [cusparse, cusparse-alg2, cusparse-sell, cusparse-bsr, cusparse-op, tuned]
  timer: events

files: &files
  <<: *spmv
  name: matrices
  omit_if_missing: true

generated: &generated
  <<: *spmv
  matrix_values: random

defaults:
  min_samples: 21
  max_seconds: 0.03
benchmarks:
  - {<<: [*short, *sums], size: 2^10..2^20 x4}
  - {<<: [*short, *sums], size: [2^22, 2^24], dtype: f64}
  - {<<: [*short, *long_f32], size: [2^22, 2^24]}
  - {<<: *sums, size: 2^26..2^30 x4, dtype: f64}
  - {<<: *long_f32, size: 2^26..2^30 x4}
  - {<<: *sums, name: hot-sums, variant: [cub, tuned], dtype: f32, timer: batch, size: [10^3, 2^12, 10^4, 10^5, 10^6, 10^7, 10^8]}
  - {<<: *sums, name: extremes, variant: [cub, tuned], dtype: [f32, f16], op: argmax, size: [2^10, 2^18, 2^26]}
  - {<<: *sums, name: wide-dots, variant: [cub-reproducible, reproducible, tuned], dtype: f64, op: dot, data: wide, size: 30M}
  - {name: ceiling, workload: stream, variant: tuned, dtype: [f32, f64], size: 2^30, timer: events}

  - workload: segments
    variant: [cub, tuned]
    size: 2^26
    dtype: [f32, f16]
    op: [sum, argmax]
    lengths: [equal, uniform, powerlaw]
    length: [3, 16, 50, 768, 50257, 2^24]
    timer: events

  - <<: *files
    dtype: [f64, f32]
    matrix:
      - ../matrices/circuit.mtx
      - ../matrices/covering.mtx
      - ../matrices/elasticity.mtx
      - ../matrices/geometric.mtx
      - ../matrices/kronecker.mtx
      - ../matrices/mycielskian.mtx
      - ../matrices/road.mtx
      - ../matrices/saddle.mtx
      - ../matrices/shell.mtx
      - ../matrices/tetrahedra.mtx
      - ../matrices/triangles.mtx
      - ../matrices/web.mtx
  - {<<: [*short, *files], matrix: [../matrices/dense.mtx, ../matrices/small-elasticity.mtx], dtype: [f64, f32]}
  - {<<: [*short, *generated], matrix: laplace2d, size: [2^16, 2^20]}
  - {<<: *generated, matrix: laplace2d, size: 2^24}
  - {<<: *generated, matrix: laplace3d, size: 2^24}
  - {<<: *generated, matrix: laplace3d27, size: 4096000}
  - {<<: *generated, matrix: random, size: [2^20, 2^23]}
  - {<<: *generated, matrix: powerlaw, size: 2^21}

  - {<<: *stencil, workload: jacobi2d, max_iters: 200, size: [256, 1024]}
  - {<<: *stencil, workload: jacobi2d, max_iters: 200, size: 8192, variant: tuned, dtype: [f32, f64]}
  - {<<: *stencil, workload: jacobi1d, max_iters: 1000, size: 2^22}
  - {<<: *stencil, workload: jacobi1d, max_iters: 1000, size: 2^28, variant: tuned}
  - {<<: *fixed_sweeps, workload: jor, max_iters: 200, size: [2^16, 2^24]}

  - {<<: *cg, size: 2^16, variant: [textbook, library, tuned, reproducible]}
  - {<<: *cg, size: [2^20, 2^24]}
  - {<<: *cg, matrix: laplace3d, size: 2^24}
  - {<<: *cg, matrix: laplace3d27, size: 4096000}
  - <<: *cg
    name: meshes
    dtype: [f64, f32]
    omit_if_missing: true
    matrix:
      - ../matrices/definite-small-plate.mtx
      - ../matrices/definite-plate.mtx
      - ../matrices/definite-solid.mtx
      - ../matrices/definite-large-solid.mtx
      - ../matrices/definite-blocks.mtx
  - <<: *cg
    name: shuffled-meshes
    dtype: [f64, f32]
    omit_if_missing: true
    matrix:
      - ../matrices/definite-shuffled-solid.mtx
      - ../matrices/definite-shuffled-plate.mtx
      - ../matrices/definite-shuffled-blocks.mtx

  - {workload: pi-quad, variant: [textbook, tuned], size: 2^30}
  - {workload: pi-mc, variant: textbook, size: 2^20}
  - {workload: pi-mc, variant: tuned, size: 2^32}

  - {name: cpu, workload: [stream, reduce], variant: cpu, dtype: f32, size: 2^28, target_ci: 0, max_seconds: 2.5, setups: 5}
