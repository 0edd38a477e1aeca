# The transports alone, from one element to 256 MiB. Run it on several ranks, each with its own GPU,
# and with --skip-unavailable where a transport is missing. results.csv has the algorithm and bus
# bandwidth of nccl-tests.
benchmarks:
  - workload: collective
    op: [allreduce, halo]
    comm: [mpi, mpi-gpu, nccl, nvshmem, ipc]
    size: 1..2^25 x32 # elements of 8 bytes
    cache: hot
    max_seconds: 0.5
