# Monte Carlo. All variants but `textbook` count the same points, so their values are equal.
# Without a GPU, add --skip-unavailable.
defaults:
  workload: pi-mc
benchmarks:
  - size: [2^12, 2^16, 2^20]

  # `textbook` seeds a generator for each point, and would take seconds here.
  - name: large
    variant: [atomic, shared, shuffle, cub-block, cub, tuned]
    size: [2^26, 2^32]
