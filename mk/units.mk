# Unity builds. Parsing the headers of CUDA, and still more those of CUB and NVSHMEM, takes longer
# than compiling a small file, so the files of a unit are compiled as one. Their names must differ.
# A file that is in no unit is compiled alone.

# The slowest first, so that no core waits for it at the end.
units := cg reduce-peers cub solver-peers reduce spmv-plan lib
unit_reduce-peers := $(addprefix kernels/workloads/,reduce/strategies.cu reduce/cub_determinism.cu \
	reduce/index.cu segments/peers.cu)
unit_cub := kernels/lib/reduction/whole_cub.cu
unit_solver-peers := $(filter %/plain.cu %/cg/strategies.cu %/pi_quad/strategies.cu,$(sources))
unit_cg := $(filter kernels/krylov/%.cu,$(sources))
unit_reduce := $(filter kernels/primitives/reduce/%.cu,$(sources))
unit_spmv-plan := $(filter kernels/primitives/spmv/%.cu,$(sources))
unit_lib := $(filter-out $(unit_cub),$(filter kernels/lib/%.cu %/segments/marks.cu,$(sources)))
unit_nvshmem := $(filter %_nvshmem.cu,$(module_sources))

# $(call objects_of,SOURCES,UNITS)
objects_of = $(foreach unit,$2,$(if $(filter $(unit_$(unit)),$1),$(BUILD)/units/$(unit).cu.o)) \
	$(patsubst %,$(BUILD)/%.o,$(filter-out $(foreach unit,$2,$(unit_$(unit))),$1))

$(BUILD)/units/%.cu: FORCE
	$(call write_if_changed,$(unit_$*:%='$(hash)include "%"'))

$(BUILD)/units/%.cu.o: $(BUILD)/units/%.cu $(BUILD)/stamps/cuda
	$(call compile_cuda,$(unit_$*))
