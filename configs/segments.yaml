# Row sums and segmented reductions, from very short segments to very long ones.
# Add your own kernel with --plugin.
defaults:
  max_seconds: 0.2
benchmarks:
  - name: rows
    workload: segments
    size: 2^24
    dtype: [f32, f16]
    op: [sum, argmax]
    length: [3, 16, 50, 768, 50257, 2^22]
  - name: offsets
    workload: segments
    size: 2^24
    dtype: f32
    lengths: [uniform, powerlaw]
    length: [3, 16, 256, 4096]
