# make && rankbench run study.yaml --out results && rankbench report results
# For your own system, add: --set matrix=FILE.mtx --set rhs=VECTOR.mtx
plugins: [petsc.so]
skip_unavailable: true

benchmarks:
  - workload: cg
    variant: [petsc, cpu, library, tuned]
    matrix: laplace2d
    size: [2^12, 2^16]
    max_seconds: 0.5
    min_samples: 3
    # To compare preconditioners, add: --set 'pc=[gamg, bjacobi]'
