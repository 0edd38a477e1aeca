# Finds the sick card in an allocation, in about two minutes, however many GPUs it has.
#
#   srun rankbench run configs/health.yaml --out results/health --require-gpu
#   rankbench report results/health
#
# Run it as one job with a rank on each GPU. The report names every GPU that is slower than the
# median of the others, and a card that computes wrongly makes a case `wrong`.

defaults:
  variant: tuned
  scaling: weak     # every rank has the same work, so that its own time can be held against theirs
  cache: hot        # no pauses to evict the cache: the cards stay under load
  min_samples: 15
  target_ci: 0      # sample until time is up, or 10,000 times: poor cooling shows only in a warm card
  max_seconds: 30

benchmarks:
  # A slow memory clock, or errors that ECC keeps correcting. An array takes 2 GiB on each GPU.
  - name: memory
    workload: stream
    op: [read, triad]
    size: 2^28

  # A core clock that heat or a power limit holds down.
  - name: integer
    workload: pi-mc
    size: 2^33

  # The same for the double-precision units, which draw more power.
  - name: floating-point
    workload: pi-quad
    size: 2^33
