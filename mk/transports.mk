# NCCL and NVSHMEM, where found. Each becomes a module that is loaded only when a case asks for it,
# so the binary starts on machines that lack them.
#
#   NCCL_HOME=DIR, NVSHMEM_HOME=DIR   the folder with include/ and lib/; "no" leaves one out

modules :=
ifneq ($(NVCC),)

system_roots := $(cuda_roots) $(CONDA_PREFIX) /usr
# $(call library_folders,ROOTS)
library_folders = $(foreach root,$1,$(root)/lib $(root)/lib64 $(wildcard $(root)/lib/*-linux-gnu))

nccl_roots := $(or $(NCCL_HOME),$(NCCL_ROOT) $(system_roots))
nccl_include := $(call folder_with,nccl.h,$(addsuffix /include,$(nccl_roots)))
nccl_library := $(call folder_with,libnccl.so.2,$(call library_folders,$(nccl_roots)))

# NVIDIA's wheel serves as an installation: `make setup` puts it in .deps.
nvshmem_roots := $(or $(NVSHMEM_HOME),$(NVSHMEM_ROOT) .deps/nvidia/nvshmem $(system_roots) \
	$(shell python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))' 2>/dev/null)/nvidia/nvshmem)
nvshmem_include := $(call folder_with,nvshmem.h,$(addsuffix /include,$(nvshmem_roots)))
nvshmem_library := $(call folder_with,libnvshmem_host.so.3,$(call library_folders,$(nvshmem_roots)))

ifneq ($(and $(nccl_include),$(nccl_library)),)
modules += $(BUILD)/rankbench-nccl.so
module_includes += $(addprefix -isystem ,$(filter-out /usr/include,$(nccl_include)))
else ifneq ($(filter-out no,$(NCCL_HOME)),)
$(error NCCL_HOME lacks include/nccl.h or lib/libnccl.so.2; correct it or pass NCCL_HOME=no)
endif

ifneq ($(and $(nvshmem_include),$(nvshmem_library)),)
modules += $(BUILD)/rankbench-nvshmem.so
else ifneq ($(filter-out no,$(NVSHMEM_HOME)),)
$(error NVSHMEM_HOME lacks include/nvshmem.h or lib/libnvshmem_host.so.3; correct it or pass NVSHMEM_HOME=no)
endif

module_support = $(BUILD)/module-support.a -Wl,--exclude-libs,module-support.a $(cuda_runtime) -lm -ldl

nccl_objects := $(patsubst %,$(BUILD)/%.o,$(filter %_nccl.c,$(module_sources)))
nvshmem_host_objects := $(patsubst %,$(BUILD)/%.o,$(filter %_nvshmem.c,$(module_sources)))
nvshmem_kernels := $(call objects_of,$(filter %_nvshmem.cu,$(module_sources)),nvshmem)

$(nccl_objects) $(nvshmem_host_objects): private own_flags := -fPIC $(module_includes)

$(BUILD)/rankbench-nccl.so: $(nccl_objects) $(BUILD)/module-support.a
	$(call say,LINK,$@)
	$(MPICC) -shared $(optimise) $(LDFLAGS) $(filter %.o,$^) $(module_support) $(call link_from,$(nccl_library)) \
		-l:libnccl.so.2 -o $@

# Relocatable device code is slower, so only the kernels that call NVSHMEM are built that way.
$(nvshmem_kernels): private cuda_object_flags := -rdc=true -Xcompiler=-fPIC \
	$(addprefix -isystem ,$(filter-out /usr/include,$(nvshmem_include)))

$(BUILD)/nvshmem-device-link.o: $(nvshmem_kernels)
	$(call say,LINK,$@)
	$(NVCC) $(cuda_targets) -Xcompiler=-fPIC -dlink $^ \
		-L$(nvshmem_library) -lnvshmem_device -o $@

$(BUILD)/rankbench-nvshmem.so: $(nvshmem_host_objects) $(nvshmem_kernels) $(BUILD)/nvshmem-device-link.o \
		$(BUILD)/module-support.a
	$(call say,LINK,$@)
	$(MPICC) -shared $(optimise) $(LDFLAGS) $(filter %.o,$^) $(module_support) $(call link_from,$(nvshmem_library)) \
		-lnvshmem_device -l:libnvshmem_host.so.3 -o $@

endif
