# The part of headline.yaml to repeat in a build with CUDA 13.0's own cuSPARSE, whose BSR is faster
# than that of cuSPARSE 12.9 on blocks of 3x3. tools/performance_tables.py takes both runs.

defaults:
  min_samples: 21
  max_seconds: 0.03

cg: &cg
  workload: cg
  variant: [library, tuned]
  tolerance: 0
  max_iters: 200
  min_samples: 7

mesh: &mesh
  <<: *cg
  dtype: [f64, f32]
  omit_if_missing: true

benchmarks:
  - name: matrices
    workload: spmv
    variant: [cusparse-bsr, tuned]
    dtype: [f64, f32]
    timer: events
    omit_if_missing: true
    matrix: [../matrices/elasticity.mtx, ../matrices/shell.mtx, ../matrices/small-elasticity.mtx]
  - {<<: *mesh, name: meshes, matrix: ../matrices/definite-blocks.mtx}
  - {<<: *mesh, name: shuffled-meshes, matrix: ../matrices/definite-shuffled-blocks.mtx}
  - {<<: *cg, size: [2^16, 2^20]}
