# make && mpirun -n 2 rankbench run study.yaml --out results && rankbench report results
# On GPUs, `pull` runs under comm: ipc, and is ranked against the best case of comm: nccl.
plugins: ["*.so"]
skip_unavailable: true

benchmarks:
  - workload: collective
    bytes: 8..2Mi x8
    comm: [ipc, nccl]
    timer: batch
    max_seconds: 0.1
