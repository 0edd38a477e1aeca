# What more ranks cost in our software: four ranks share one GPU under MPS, beside one rank that has
# all of it. These are the figures of docs/transports.md. They say nothing about scaling.
#
#   python3 tools/make_matrices.py matrices
#   nvidia-cuda-mps-control -d
#   export NCCL_MULTI_RANK_GPU_ENABLE=1 NCCL_NVLS_ENABLE=0 NCCL_MAX_CTAS=16
#   mpirun -n 4 rankbench run configs/shared-gpu.yaml

solver: &solver
  workload: [cg, jor]
  paired: [ranks, comm]
  ranks: [1, 4, 4]
  comm: [ipc, ipc, nvshmem]
  tolerance: 0
  max_iters: 400

# The check repeats each solve on the host, which takes long for these.
large: &large
  <<: *solver
  max_iters: 96

defaults:
  variant: tuned
  cache: hot
  min_samples: 5
  max_seconds: 0.05

benchmarks:
  - {<<: *solver, name: stencils, matrix: laplace2d, size: 2^14..2^20 x4}
  - {<<: *large, name: stencils, matrix: laplace2d, size: 2^22}
  - {<<: *large, name: stencils, matrix: laplace2d, size: 2^24}
  - {<<: *solver, name: stencils, matrix: laplace3d, size: [2^15, 2^18]}
  - {<<: *large, name: stencils, matrix: laplace3d, size: 2^21}
  - {<<: *solver, name: stencils, matrix: laplace3d27, size: [2^15, 2^18]}
  - {<<: *large, name: stencils, matrix: laplace3d27, size: 2^21}
  - <<: *solver
    name: matrices
    omit_if_missing: true
    matrix:
      - ../matrices/definite-small-plate.mtx
      - ../matrices/definite-solid.mtx
      - ../matrices/definite-shuffled-blocks.mtx
      - ../matrices/definite-plate.mtx
  - {<<: *solver, name: over-nccl, workload: cg, paired: none, comm: nccl, ranks: 4, size: 2^14}

  - &sums
    name: allreduce
    workload: collective
    comm: [ipc, nvshmem]
    ranks: 4
    bytes: [8, 64, 1K, 8K, 32K, 128K, 1M, 16M]
    timer: batch
  - {<<: *sums, comm: nccl, allreduce: [native, ring, tree, one-shot]}
