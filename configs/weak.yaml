# Weak scaling: `size` is the problem on one rank, and the whole grows with the GPUs.
#
#   rankbench submit configs/weak.yaml --nodes 1,2,4,8 --gpus-per-node 4
#
# Under nvshmem and ipc the kernels communicate themselves, and mpi shows what that gains.
# --set comm=nccl takes another transport.
skip_unavailable: true # without NVSHMEM, or where the GPUs cannot reach each other

defaults:
  ranks: [1, 2, all] # 1 and 2 run only in the smallest job that holds them
  scaling: weak
  comm: [mpi, nvshmem]
  # Sweeps to convergence would grow with the problem, so their number is fixed.
  tolerance: 0
  max_iters: 200
  init: random

benchmarks:
  - workload: jacobi1d
    variant: [textbook, tuned]
    dtype: f32
    size: 2^26

  - workload: jacobi2d
    variant: [textbook, tuned]
    dtype: f32
    size: 8192 # points on a side; times the root of the rank count

  - &cg
    workload: cg
    variant: [library, tuned]
    algorithm: [classic, single-reduction, pipelined]
    matrix: laplace3d
    size: 2^22

  - {<<: *cg, comm: ipc, ranks: [1, 2]} # ipc stays within a node

  - workload: spmv
    variant: [cusparse, tuned]
    matrix: laplace3d
    size: 2^23

  - workload: pi-mc # next to no communication: the best that weak scaling can look like here
    variant: tuned
    size: 2^30

  # The network alone: latency at 8 bytes, bandwidth at 128 MiB. `size` counts elements.
  - workload: collective
    variant: tuned
    op: [allreduce, halo]
    size: 1..2^24 x16
    ranks: [2, all]
    scaling: strong # a message keeps its size
