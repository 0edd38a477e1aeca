# Which transport and algorithm sums fastest over the GPUs of one node, and where the lead changes.
#
#   mpirun -n 4 rankbench run configs/allreduce.yaml
#
# A transport that is missing is skipped, as ipc is across nodes. Without a GPU, only the sums
# from host memory run.
skip_unavailable: true

defaults:
  comm: [mpi, nccl, nvshmem, ipc]
  allreduce: [auto, native, one-shot, two-shot, ring, tree] # the last two under nccl only
  timer: batch # as nccl-tests times
  max_seconds: 0.5

benchmarks:
  - name: allreduce
    workload: collective
    dtype: f64
    bytes: 8..16M x8

  # The same algorithms inside a solver, at a size where the sums take most of an iteration.
  - workload: cg
    variant: tuned
    matrix: laplace3d
    size: 2^15
    tolerance: 0
    max_iters: 100
