# The midpoint rule: a sum that reads no memory, so arithmetic and the reduction are all there is.
benchmarks:
  - workload: pi-quad
    size: 2^10..2^30 x32 # intervals
