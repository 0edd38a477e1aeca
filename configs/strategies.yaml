# What the choice of reduction costs, alone and inside six real workloads, when they are small and
# when they fill the GPU. It needs a GPU. On several ranks, --set comm=ipc or, across nodes,
# comm=nvshmem keeps MPI's cost out of all benchmarks.
skip_unavailable: true # ipc, across nodes or where the GPUs cannot reach each other

fixed_sweeps: &fixed_sweeps {tolerance: 0, max_iters: 100}

defaults:
  variant: [atomic, shared, shuffle, cub-block, cub]
  dtype: f32
  max_seconds: 0.5
benchmarks:
  - {workload: reduce, size: [2^16, 2^24]}
  - {<<: *fixed_sweeps, workload: jacobi1d, init: random, size: [2^16, 2^24]}
  - {<<: *fixed_sweeps, workload: jacobi2d, init: random, size: [256, 4096]}
  - {<<: *fixed_sweeps, workload: jor, size: [2^16, 2^22]}
  - {<<: *fixed_sweeps, workload: cg, size: [2^16, 2^22]}
  - {workload: pi-quad, size: [2^16, 2^28]}
  - {workload: pi-mc, size: [2^16, 2^28]}
  # The choice between ranks, which shows only on several.
  - {<<: *fixed_sweeps, name: between-ranks, workload: [reduce, cg], variant: tuned, size: 2^16,
     comm: [mpi, ipc], allreduce: [one-shot, two-shot]}
