# The program: every source under bench/ and kernels/ that this machine's libraries allow.

sources := $(sort $(shell find bench kernels -name '*.c' -o -name '*.cu'))
include mk/cuda.mk mk/units.mk mk/transports.mk
objects := $(call objects_of,$(sources),$(units))
shared_objects := $(filter-out $(BUILD)/bench/main.c.o,$(objects))

ifneq ($(call is_on,$(SANITIZE)),)
optimise := -O2 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
optimise := -O3
endif

# Without contraction, a reference rounds alike on every processor.
code_flags = -std=c11 -fopenmp -ffp-contract=off -g $(optimise) $(CFLAGS)
warnings = -Wall -Wextra -Wshadow -Wno-missing-field-initializers \
	$(if $(call is_on,$(WERROR)),-Werror)
header_flags = -D_GNU_SOURCE -I. -Iinclude -I$(BUILD)/include $(HWLOC_CFLAGS) $(YAML_CFLAGS) $(ZLIB_CFLAGS) \
	$(if $(has_metis),-DWITH_METIS $(METIS_CFLAGS)) $(cuda_host_flags) $(CPPFLAGS)
host_flags = $(header_flags) $(warnings) $(code_flags)
libraries = $(call with_run_paths,$(HWLOC_LIBS) $(YAML_LIBS) $(ZLIB_LIBS) \
	$(if $(has_metis),$(METIS_LIBS))) $(cuda_libraries) -lm -ldl

# $(call link,FURTHER FLAGS) is the recipe of a program.
link = $(MPICC) $(code_flags) $(LDFLAGS) $(filter %.o %.a,$^) $1 $(libraries) -o $@

# For plug-ins.
exports = -Wl,--dynamic-list=mk/exports.list

stamp_compile = $(c_compiler) $(shell command -v $(MPICC)) $(host_flags)
stamp_cuda = $(cuda_compiler) $(cuda_flags)
stamp_link = $(LDFLAGS) $(exports) $(libraries) $(objects)
stamp_modules = $(LDFLAGS) $(nccl_library) $(nvshmem_library)
found := $(addprefix $(BUILD)/found/,HWLOC YAML ZLIB)

$(BUILD)/%.c.o: %.c $(BUILD)/stamps/compile | $(found)
	$(call say,CC,$<)
	mkdir -p $(@D)
	$(MPICC) $(host_flags) $(own_flags) -MMD -MP -c $< -o $@

$(module_sources:%=$(BUILD)/%.o) $(nvshmem_kernels): $(BUILD)/stamps/modules

# `make install` may put a module's library beside it.
$(modules): private override LDFLAGS += -Wl,-rpath,'$$ORIGIN'

$(BUILD)/rankbench: $(objects) $(BUILD)/stamps/link
	$(call say,LINK,$@ $(if $(NVCC),,(without CUDA: the cpu variants only)))
	$(call link,$(exports))

# An archive, so that a unit test links only what it calls.
$(BUILD)/internals.a: $(shared_objects) $(BUILD)/stamps/link
	rm -f $@
	$(AR) rcs $@ $(shared_objects)

include mk/library.mk mk/faults.mk
$(filter-out $(library_objects) $(mpi_library_objects),$(filter %.cu.o,$(objects))): | $(found)
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
