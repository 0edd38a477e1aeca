format: 1
name: "headline-toolkit"
command:
- "build/rankbench"
- "run"
- "configs/headline-toolkit.yaml"
- "--out"
- "results/h100-toolkit"
started: "2027-01-05T18:50:54Z"
job_ranks: 1
nodes: 1
planned_cases: 24
parameters:
- "variant"
- "matrix"
- "size"
- "dtype"
- "matrix_values"
- "storage"
- "partition"
- "algorithm"
- "recompute_every"
- "preconditioner"
- "rhs"
- "initial"
- "tolerance"
- "max_iters"
- "check_every"
- "block_size"
- "blocks"
- "scaling"
- "ranks"
- "seed"
- "comm"
- "allreduce"
- "cache"
- "timer"
method_parameters:
- "variant"
- "storage"
- "partition"
- "comm"
- "allreduce"
- "cache"
- "timer"
- "algorithm"
- "recompute_every"
- "preconditioner"
- "block_size"
- "blocks"
defaults:
  spmv:
    matrix: "laplace2d"
    size: "1048576"
    dtype: "f64"
    matrix_values: "native"
    storage: "auto"
    partition: "auto"
    scaling: "strong"
    ranks: "1"
    seed: "1"
    comm: "mpi"
    allreduce: "auto"
    cache: "cold"
    timer: "wall"
  cg:
    matrix: "laplace2d"
    size: "4096"
    dtype: "f64"
    matrix_values: "native"
    storage: "auto"
    partition: "auto"
    algorithm: "classic"
    recompute_every: "50"
    preconditioner: "none"
    rhs: "ones"
    initial: "none"
    tolerance: "1e-08"
    max_iters: "100000"
    check_every: "1"
    block_size: "256"
    blocks: "auto"
    scaling: "strong"
    ranks: "1"
    seed: "1"
    comm: "mpi"
    allreduce: "auto"
    cache: "cold"
    timer: "wall"
workloads:
  spmv:
    description: "a sparse matrix times a vector"
    size_unit: "rows"
    run_name: "SpMV call"
    baseline: "cusparse"
    traits:
    - "communicates"
    - "reuses-setup"
    variants:
      csr-scalar:
        description: "a thread for each row"
        traits:
        - "gpu"
        - "keeps-inputs"
      csr-vector:
        description: "part of a warp for each row"
        traits:
        - "gpu"
        - "keeps-inputs"
      cusparse:
        description: "cuSPARSE on CSR, algorithm 1"
        traits:
        - "gpu"
        - "keeps-inputs"
      cusparse-alg2:
        description: "cuSPARSE on CSR, algorithm 2"
        traits:
        - "gpu"
        - "keeps-inputs"
      cusparse-sell:
        description: "cuSPARSE on sliced ELL"
        traits:
        - "gpu"
        - "keeps-inputs"
        - "copies-matrix"
      cusparse-bsr:
        description: "cuSPARSE on BSR, with its fastest block size"
        traits:
        - "gpu"
        - "keeps-inputs"
        - "copies-matrix"
      cusparse-op:
        description: "cuSPARSE's SpMVOp on CSR"
        traits:
        - "gpu"
        - "keeps-inputs"
      tuned:
        description: "rb_spmv: a format chosen from the matrix's structure"
        traits:
        - "gpu"
        - "tuned"
        - "keeps-inputs"
        - "copies-matrix"
      cpu:
        description: "OpenMP, rows shared by entries"
        traits:
        - "keeps-inputs"
  cg:
    description: "a symmetric definite or semidefinite system, by conjugate gradients"
    size_unit: "rows"
    run_name: "run"
    iteration_name: "iteration"
    baseline: "library"
    traits:
    - "communicates"
    - "waits-for-host"
    - "reuses-setup"
    - "iterations-vary"
    variants:
      textbook:
        description: "cuSPARSE, a cuBLAS call for each vector operation, and the scalars on the host"
        traits:
        - "gpu"
        - "keeps-inputs"
      library:
        description: "cuSPARSE's fastest SpMV, fused updates, the scalars on the GPU, and a CUDA graph"
        traits:
        - "gpu"
        - "keeps-inputs"
        - "copies-matrix"
      atomic:
        description: "an atomic from each thread"
        traits:
        - "gpu"
        - "launch-shape"
        - "strategy"
        - "keeps-inputs"
      shared:
        description: "a tree in shared memory, then a second kernel"
        traits:
        - "gpu"
        - "launch-shape"
        - "strategy"
        - "keeps-inputs"
      shuffle:
        description: "warp shuffles, then the last block to finish"
        traits:
        - "gpu"
        - "launch-shape"
        - "strategy"
        - "keeps-inputs"
      cub-block:
        description: "cub::BlockReduce, then an atomic from each block"
        traits:
        - "gpu"
        - "launch-shape"
        - "strategy"
        - "keeps-inputs"
      cub:
        description: "a separate pass by cub::DeviceReduce"
        traits:
        - "gpu"
        - "strategy"
        - "keeps-inputs"
      tuned:
        description: "rb_cg_solve: as `library`, with the dot product in the tuned SpMV"
        traits:
        - "gpu"
        - "tuned"
        - "keeps-inputs"
        - "copies-matrix"
      reproducible:
        description: "exact dot products and ordered rows: the same x on any ranks and transport"
        traits:
        - "gpu"
        - "keeps-inputs"
        - "copies-matrix"
      cpu:
        description: "OpenMP, with the vector updates fused"
        traits:
        - "keeps-inputs"
build:
  version: "1.0.0"
  commit: "56612c6f5c64"
  c_compiler: "gcc (Debian 12.2.0-14+deb12u1) 12.2.0"
  c_flags: "-std=c11 -fopenmp -ffp-contract=off -g -O3"
  cuda_compiler: "Cuda compilation tools, release 13.0, V13.0.88"
  cuda_flags: "-std=c++17 --extended-lambda --expt-relaxed-constexpr -I. -Iinclude -isystem /usr/local/cuda-13.0/include -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers -Werror=all-warnings -Xcompiler=-Werror -O3 -lineinfo -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_90,code=compute_90"
libraries:
  mpi: "Open MPI v4.1.6"
  cuda_runtime: "13.0"
  cusparse: "12.6.3"
  cub: "3.0.1"
  cuda_driver: "13.0"
  nvidia_driver: "580.178.04"
devices:
- host: "vm"
  name: "NVIDIA H100 80GB HBM3"
  uuid: "GPU-0a19c05f-f665-e668-b833-aa634069df6b"
  bus_id: "0000:00:06.0"
  capability: 90
  memory_bytes: 85017493504
  l2_bytes: 52428800
  clock_mhz: 1980
cpu: "Intel(R) Xeon(R) Processor"
slurm: {}
environment:
  OMPI_MCA_btl_vader_single_copy_mechanism: "none"
  NCCL_VERSION: "2.28.3-1"
  OMPI_MCA_oob_tcp_if_include: "lo"
  CUDA_VERSION: "13.0.2"
  OMPI_MCA_plm: "isolated"
  PMIX_MCA_gds: "hash"
  CUDA_HOME: "/usr/local/cuda"
  OMPI_MCA_btl_tcp_if_include: "lo"
  OMPI_MCA_pmix: "^s1,s2,cray,isolated"
  PMIX_MCA_mca_base_component_show_load_errors: "1"
  PMIX_MCA_psec: "native"
attempts:
- attempt: 0
  started: "2027-01-05T18:50:54Z"
  hosts:
  - "vm"
  slurm_job: ""
config:
  benchmarks:
  - name: "matrices"
    workload: "spmv"
    variant:
    - "cusparse-bsr"
    - "tuned"
    matrix:
    - "/opt/rankbench/matrices/elasticity.mtx"
    - "/opt/rankbench/matrices/shell.mtx"
    - "/opt/rankbench/matrices/small-elasticity.mtx"
    dtype:
    - "f64"
    - "f32"
    timer: "events"
    min_samples: "21"
    max_seconds: "0.03"
  - name: "meshes"
    workload: "cg"
    variant:
    - "library"
    - "tuned"
    matrix: "/opt/rankbench/matrices/definite-blocks.mtx"
    dtype:
    - "f64"
    - "f32"
    tolerance: "0"
    max_iters: "200"
    min_samples: "7"
    max_seconds: "0.03"
  - name: "shuffled-meshes"
    workload: "cg"
    variant:
    - "library"
    - "tuned"
    matrix: "/opt/rankbench/matrices/definite-shuffled-blocks.mtx"
    dtype:
    - "f64"
    - "f32"
    tolerance: "0"
    max_iters: "200"
    min_samples: "7"
    max_seconds: "0.03"
  - name: "cg"
    workload: "cg"
    variant:
    - "library"
    - "tuned"
    size:
    - "2^16"
    - "2^20"
    tolerance: "0"
    max_iters: "200"
    min_samples: "7"
    max_seconds: "0.03"
inputs:
- benchmark: "matrices"
  parameter: "matrix"
  file: "elasticity.mtx"
  checksum: "928ab7d2-806982344"
- benchmark: "matrices"
  parameter: "matrix"
  file: "shell.mtx"
  checksum: "d58dcdfa-851467748"
- benchmark: "matrices"
  parameter: "matrix"
  file: "small-elasticity.mtx"
  checksum: "95cc6adf-74037169"
- benchmark: "meshes"
  parameter: "matrix"
  file: "definite-blocks.mtx"
  checksum: "354718e7-655494812"
- benchmark: "shuffled-meshes"
  parameter: "matrix"
  file: "definite-shuffled-blocks.mtx"
  checksum: "c26b5304-82907353"
