# Without CUDA, the files that need it are left out and what they define is weak.
sources := $(filter-out %.cu %_cuda.c %_nccl.c %_nvshmem.c,$(sources))
cuda_host_flags := '-DGPU_CODE=extern __attribute__((weak))'
