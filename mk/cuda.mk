# Finds CUDA, or leaves it out.
#
#   CUDA=no             build without it
#   CUDA_HOME=DIR       the toolkit; by default the one of the nvcc on PATH, or /usr/local/cuda
#   CUDA_ARCH="80 90"   GPU architectures; by default this machine's, or DEFAULT_CUDA_ARCH
#   CCCL_HOME=DIR       CUB and Thrust in place of the toolkit's; "no" leaves out fetched ones
#   CUSPARSE_HOME=DIR   cuSPARSE in place of the toolkit's, such as NVIDIA's wheel

DEFAULT_CUDA_ARCH := 80 90
NVCCFLAGS ?= -O3 -lineinfo

module_sources := $(filter %_nccl.c %_nvshmem.c %_nvshmem.cu,$(sources))
sources := $(filter-out $(module_sources),$(sources))

ifneq ($(CUDA),no)
ifeq ($(CUDA_HOME),)
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
else
NVCC ?= $(or $(wildcard $(CUDA_HOME)/bin/nvcc),$(error CUDA_HOME has no bin/nvcc; correct it or pass CUDA=no))
endif
else
override NVCC :=
endif

ifeq ($(NVCC),)

# The files that need CUDA are left out, and what they define is weak.
sources := $(filter-out %.cu %_cuda.c,$(sources))
cuda_host_flags := '-DGPU_CODE=extern __attribute__((weak))'

else

sources := $(filter-out %_absent.c,$(sources))

# $(call folder_with,FILE,FOLDERS): the first folder that holds the file.
folder_with = $(firstword $(foreach folder,$2,$(if $(wildcard $(folder)/$1),$(abspath $(folder)))))
# $(call link_from,FOLDERS): link against them, and find them again at run time.
link_from = $(foreach folder,$(sort $1),-L$(folder) -Wl,-rpath,$(folder))

# NVIDIA's installer, conda, Debian and the HPC SDK each lay the toolkit out in their own way.
cuda_root := $(abspath $(dir $(realpath $(shell command -v $(NVCC))))..)
cuda_roots := $(cuda_root) $(wildcard $(cuda_root)/targets/* \
	$(cuda_root)/../../math_libs/$(notdir $(cuda_root)))
cuda_include_folders := $(addsuffix /include,$(cuda_roots))
cuda_library_folders := $(addsuffix /lib64,$(cuda_roots)) $(addsuffix /lib,$(cuda_roots))
cuda_includes := $(addprefix -isystem ,$(filter-out /usr/include,$(sort \
	$(foreach header,cuda_runtime_api.h cublas_v2.h cusparse.h nvtx3/nvToolsExt.h,$(call folder_with,$(header),$(cuda_include_folders))))))
cuda_runtime_include := $(filter-out /usr/include,$(call folder_with,cuda_runtime_api.h,$(cuda_include_folders)))
cuda_runtime := $(call link_from,$(call folder_with,libcudart.so,$(cuda_library_folders))) -lcudart -lstdc++

cccl_root := $(or $(CCCL_HOME),.deps/cccl/nvidia/cu13)
cccl_include := $(call folder_with,cub/version.cuh,$(cccl_root)/include/cccl $(cccl_root)/include)
ifneq ($(if $(cccl_include),,$(filter-out no,$(CCCL_HOME))),)
$(error CCCL_HOME lacks include/cub or include/cccl/cub; correct it or pass CCCL_HOME=no)
endif

ifeq ($(strip $(CUDA_ARCH)),)
override CUDA_ARCH := $(sort $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader \
	2>/dev/null | sed -n 's/^\([0-9]*\)\.\([0-9]\)$$/\1\2/p'))
endif
cuda_comma := ,
cuda_architectures := $(shell printf '%s\n' $(subst sm_,,$(subst $(cuda_comma), ,$(CUDA_ARCH))) | sort -nu)

# $(call gencode,ARCHITECTURES): machine code for each, and PTX of the last for newer GPUs.
gencode = $(foreach arch,$1,-gencode=arch=compute_$(arch),code=sm_$(arch)) \
	-gencode=arch=compute_$(lastword $1),code=compute_$(lastword $1)
# The same from the PTX of the first alone. Most of nvcc's time goes into making PTX.
gencode_from_one_ptx = $(addprefix -gencode=arch=compute_$(firstword $1)$(cuda_comma)code=, \
	$(addprefix sm_,$1) compute_$(firstword $1))
cuda_targets := $(if $(cuda_architectures),$(call gencode,$(cuda_architectures)), \
	$(call gencode_from_one_ptx,$(DEFAULT_CUDA_ARCH)))

cuda_language := -std=c++17 --extended-lambda --expt-relaxed-constexpr -I. -Iinclude \
	$(addprefix -I,$(cccl_include)) $(cuda_includes) \
	-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers \
	$(if $(call is_on,$(WERROR)),-Werror=all-warnings -Xcompiler=-Werror)
cuda_flags = $(cuda_language) $(NVCCFLAGS) $(cuda_targets)
# It has instructions that the PTX of an older architecture lacks.
$(BUILD)/kernels/workloads/jacobi2d/tuned.cu.o: private cuda_targets := \
	$(call gencode,$(or $(cuda_architectures),$(DEFAULT_CUDA_ARCH)))

ifeq ($(CUSPARSE_HOME),)
cusparse := $(call link_from,$(call folder_with,libcusparse.so,$(cuda_library_folders))) -lcusparse
else
# A wheel has the library only under its versioned name. The toolkit's has that name too, and with
# the new tags it would win from LD_LIBRARY_PATH.
cusparse_file := $(or $(firstword $(wildcard $(CUSPARSE_HOME)/lib*/libcusparse.so*)), \
	$(error CUSPARSE_HOME lacks lib/libcusparse.so; correct it or leave it out))
cusparse := $(call link_from,$(abspath $(dir $(cusparse_file)))) -l:$(notdir $(cusparse_file)) \
	-Wl,--disable-new-dtags
cusparse_include := -isystem $(abspath $(CUSPARSE_HOME))/include
endif
cuda_host_flags := $(cusparse_include) $(cuda_includes)
cuda_libraries := $(cusparse) $(cuda_runtime)

define compile_cuda
mkdir -p $(@D)
$(call say,NVCC,$(or $1,$<))
$(NVCC) $(cuda_flags) $(cuda_object_flags) -MMD -MP -c $< -o $@
endef

$(BUILD)/%.cu.o: %.cu $(BUILD)/stamps/cuda
	$(call compile_cuda)

# All that calls CUDA from C. With `cuda_includes` set, it tries the headers of another toolkit.
.PHONY: cuda-host
cuda-host: $(patsubst %,$(BUILD)/%.o,$(filter %_cuda.c,$(sources)))

# The plug-ins of the examples and the tests, which only a machine with a GPU would build.
.PHONY: cuda-plugins
cuda-plugins: $(patsubst %,$(BUILD)/%.o,$(wildcard examples/*/*.cu tests/plugins/*.cu))

# Our own fast kernels must compile for the oldest and the newest GPUs too.
portable_sources := $(filter %/tuned.cu %/fast.cu %/exact.cu %/segments.cu %/axpby.cu %/product.cu,$(sources))
.PHONY: cuda-portability
cuda-portability: $(portable_sources:%=$(BUILD)/portability/%.fatbin)

$(BUILD)/portability/%.cu.fatbin: %.cu $(BUILD)/stamps/cuda
	mkdir -p $(@D)
	$(call say,NVCC,$<)
	$(NVCC) $(cuda_language) $(call gencode,75 120) -MMD -MP -fatbin $< -o $@

endif
