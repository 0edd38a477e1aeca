# rankbench run study.yaml --out results && rankbench report results
# On a GPU, add: --plugin with_triton.py --plugin with_cupy.py
plugins: [with_numpy.py]

defaults:
  max_seconds: 0.1

benchmarks:
  - workload: reduce
    dtype: f32
    size: [2^12, 2^22]
  - workload: spmv
    size: [2^12, 2^16]
