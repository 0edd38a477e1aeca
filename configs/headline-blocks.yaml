# The matrices of headline.yaml that have blocks. BSR is faster on some of them in cuSPARSE 12.6
# than in 12.9, so docs/performance.md also counts a run of these in a build with CUDA 13.0's own.

defaults:
  min_samples: 21
  max_seconds: 0.03

cg: &cg
  workload: cg
  variant: [library, tuned]
  tolerance: 0
  max_iters: 200
  min_samples: 7

benchmarks:
  - name: matrices
    workload: spmv
    variant: [cusparse-bsr, tuned]
    timer: events
    matrix:
      - ../matrices/elasticity.mtx
      - ../matrices/shell.mtx
      - ../matrices/dense.mtx
      - ../matrices/small-elasticity.mtx
  - {<<: *cg, name: meshes, matrix: ../matrices/definite-blocks.mtx}
  - {<<: *cg, name: shuffled-meshes, matrix: ../matrices/definite-shuffled-blocks.mtx}
