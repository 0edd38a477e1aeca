# Strong scaling: one problem, spread over more and more GPUs.
#
#   rankbench submit configs/strong.yaml --nodes 1,2,4,8 --gpus-per-node 4
#
# Under nvshmem and ipc the kernels communicate themselves, and mpi shows what that gains.
# --set comm=nccl takes another transport. The problems fit one GPU of 16 GB.
skip_unavailable: true # without NVSHMEM, or where the GPUs cannot reach each other

defaults:
  # `all` is each job's whole size. 1 and 2 run only in the smallest job that holds them, so the
  # curve starts at a single GPU.
  ranks: [1, 2, all]
  scaling: strong
  comm: [mpi, nvshmem]
  # A fixed number of sweeps from a random field, so that every rank count does the same work.
  tolerance: 0
  max_iters: 200
  init: random

benchmarks:
  - workload: jacobi2d
    variant: [textbook, tuned]
    dtype: f32
    size: 16384 # points on a side

  - workload: jor
    variant: [textbook, tuned]
    matrix: laplace3d
    size: 2^24

  - &cg
    workload: cg
    variant: [library, tuned]
    algorithm: [classic, single-reduction, pipelined]
    matrix: laplace3d
    size: 2^24

  - {<<: *cg, comm: ipc, ranks: [1, 2]} # ipc stays within a node

  - workload: spmv
    variant: [cusparse, tuned]
    matrix: laplace3d
    size: 2^25

  - workload: reduce
    variant: [cub, tuned]
    size: 2^29

  # The network alone, which explains where the curves above bend: latency at 8 bytes, bandwidth
  # at 128 MiB. `size` counts elements.
  - workload: collective
    variant: tuned
    op: [allreduce, halo]
    size: 1..2^24 x16
    ranks: [2, all]
