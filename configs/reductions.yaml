# Which way to reduce an array: by size, by operator, by launch shape, and at what accuracy.
# Without a GPU, add --skip-unavailable.
defaults:
  workload: reduce
  dtype: f32
  max_seconds: 0.5
benchmarks:
  - name: sizes
    dtype: [f32, f64]
    size: 2^10..2^28 x4

  - name: operators
    op: [sum, sumsq, dot, min, max, maxabs]
    size: 2^24

  - name: launch-shape
    variant: [shared, shuffle, cub-block]
    block_size: 64..1024 x2
    size: 2^24

  # Mixed signs and magnitudes: the `error` column shows what each order of additions costs.
  - name: accuracy
    data: wide
    accumulator: [same, f64]
    size: 2^24
