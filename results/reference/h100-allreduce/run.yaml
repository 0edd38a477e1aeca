format: 1
name: "shared-gpu"
command:
- "build/rankbench"
- "run"
- "configs/shared-gpu.yaml"
- "--only"
- "allreduce"
- "--out"
- "results/h100-allreduce"
started: "2027-01-04T15:15:04Z"
job_ranks: 4
nodes: 1
planned_cases: 48
parameters:
- "variant"
- "size"
- "dtype"
- "op"
- "in_place"
- "scaling"
- "ranks"
- "seed"
- "comm"
- "allreduce"
- "cache"
- "timer"
method_parameters:
- "variant"
- "comm"
- "allreduce"
- "cache"
- "timer"
defaults:
  collective:
    size: "1024"
    dtype: "f64"
    op: "allreduce"
    in_place: "false"
    scaling: "strong"
    ranks: "4"
    seed: "1"
    comm: "mpi"
    allreduce: "auto"
    cache: "cold"
    timer: "wall"
workloads:
  collective:
    description: "a sum over ranks, or a halo exchange, with no other work"
    size_unit: "elements"
    run_name: "run"
    baseline: "cpu"
    traits:
    - "communicates"
    - "network-only"
    variants:
      tuned:
        description: "from GPU memory, over the case's transport"
        traits:
        - "gpu"
        - "tuned"
      cpu:
        description: "from host memory, over MPI"
        traits: []
build:
  version: "1.0.0"
  commit: "42a87f051652"
  c_compiler: "gcc (Debian 12.2.0-14+deb12u1) 12.2.0"
  c_flags: "-std=c11 -fopenmp -ffp-contract=off -g -O3"
  cuda_compiler: "Cuda compilation tools, release 13.0, V13.0.88"
  cuda_flags: "-std=c++17 --extended-lambda --expt-relaxed-constexpr -I. -Iinclude -I/opt/cccl/include/cccl -isystem /usr/local/cuda-13.0/include -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers -Werror=all-warnings -Xcompiler=-Werror -O3 -lineinfo -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_90,code=compute_90"
libraries:
  mpi: "Open MPI v4.1.6"
  cuda_runtime: "13.0"
  cusparse: "12.9.8"
  cub: "3.5.0"
  cuda_driver: "13.0"
  nvidia_driver: "580.178.04"
  nccl: "2.32.7"
  nvshmem: "3.4.5"
devices:
- host: "vm"
  name: "NVIDIA H100 80GB HBM3"
  uuid: "GPU-9fa77a8c-2506-a6a9-d2a4-852c79af9975"
  bus_id: "0000:00:06.0"
  capability: 90
  memory_bytes: 85017493504
  l2_bytes: 52428800
  clock_mhz: 1980
cpu: "Intel(R) Xeon(R) Processor"
slurm: {}
environment:
  OMPI_MCA_btl_vader_single_copy_mechanism: "none"
  OMPI_MCA_oob_tcp_if_include: "lo"
  OMPI_MCA_plm: "isolated"
  PMIX_MCA_gds: "hash"
  OMPI_MCA_btl_tcp_if_include: "lo"
  OMPI_MCA_pmix: "^s1,s2,cray,isolated"
  PMIX_MCA_mca_base_component_show_load_errors: "1"
  NCCL_MAX_CTAS: "16"
  NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME: "lo"
  NVSHMEM_REMOTE_TRANSPORT: "none"
  NCCL_SOCKET_IFNAME: "lo"
  NCCL_NVLS_ENABLE: "0"
  NCCL_MULTI_RANK_GPU_ENABLE: "1"
  NCCL_VERSION: "2.28.3-1"
  CUDA_VERSION: "13.0.2"
  CUDA_MPS_PIPE_DIRECTORY: "/tmp/mps"
  CUDA_MPS_LOG_DIRECTORY: "/tmp/mps"
  CUDA_HOME: "/usr/local/cuda"
  OMPI_MCA_mpi_oversubscribe: "0"
  PMIX_MCA_psec: "native"
  PSM2_DEVICES: "self,shm"
  NVSHMEM_MAX_TEAMS: "128"
  NVSHMEM_DISABLE_NCCL: "1"
attempts:
- attempt: 0
  started: "2027-01-04T15:15:04Z"
  hosts:
  - "vm"
  slurm_job: ""
config:
  benchmarks:
  - name: "allreduce"
    workload: "collective"
    variant: "tuned"
    bytes:
    - "8"
    - "64"
    - "1K"
    - "8K"
    - "32K"
    - "128K"
    - "1M"
    - "16M"
    ranks: "4"
    comm:
    - "ipc"
    - "nvshmem"
    cache: "hot"
    timer: "batch"
    min_samples: "5"
    max_seconds: "0.05"
  - name: "allreduce"
    workload: "collective"
    variant: "tuned"
    bytes:
    - "8"
    - "64"
    - "1K"
    - "8K"
    - "32K"
    - "128K"
    - "1M"
    - "16M"
    ranks: "4"
    comm: "nccl"
    allreduce:
    - "native"
    - "ring"
    - "tree"
    - "one-shot"
    cache: "hot"
    timer: "batch"
    min_samples: "5"
    max_seconds: "0.05"
inputs: []
