# Unity builds. Parsing the headers of CUDA, and still more those of CUB and NVSHMEM, takes longer
# than compiling a small file, so the files of a unit are compiled as one. Their names must differ.
# A file that is in no unit is compiled alone.

# The slowest first, so that no core waits for it at the end.
units := reduce-peers solver-peers cg spmv-plan lib distributed jor-tuned
unit_reduce-peers := $(addprefix kernels/workloads/reduce/,cub.cu cub_determinism.cu fused.cu)
unit_solver-peers := $(addprefix kernels/workloads/,jacobi1d/strategies.cu jacobi1d/textbook.cu \
	cg/strategies.cu jacobi2d/plain.cu jor/plain.cu pi_mc/strategies.cu pi_quad/strategies.cu)
unit_cg := $(filter kernels/krylov/%.cu,$(sources))
unit_distributed := $(filter kernels/distributed/%.cu,$(sources))
unit_spmv-plan := $(filter kernels/primitives/spmv/%.cu,$(sources))
unit_lib := $(filter kernels/lib/%.cu,$(sources))
unit_jor-tuned := $(addprefix kernels/workloads/jor/,tuned.cu persistent.cu)
unit_nvshmem := $(addprefix kernels/,distributed/shmem_nvshmem.cu distributed/halo_nvshmem.cu \
	workloads/jacobi1d/kernels_nvshmem.cu workloads/jacobi2d/tuned_nvshmem.cu)

# $(call objects_of,SOURCES,UNITS)
objects_of = $(foreach unit,$2,$(if $(filter $(unit_$(unit)),$1),$(BUILD)/units/$(unit).cu.o)) \
	$(patsubst %,$(BUILD)/%.o,$(filter-out $(foreach unit,$2,$(unit_$(unit))),$1))

$(BUILD)/units/%.cu: FORCE
	$(call write_if_changed,$(unit_$*:%='$(hash)include "%"'))

$(BUILD)/units/%.cu.o: $(BUILD)/units/%.cu $(BUILD)/stamps/cuda
	$(call compile_cuda,$(unit_$*))
