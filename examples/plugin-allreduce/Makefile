# Builds a plug-in from each .c file here, and from each .cu file if nvcc is on PATH.
# If pkg-config does not find rankbench, put PREFIX/lib/pkgconfig on PKG_CONFIG_PATH.

MPICC ?= mpicc
CFLAGS ?= -O2 -Wall -Wextra
# On a login node without a GPU, name the architecture: make NVCCFLAGS='-O3 -arch=sm_90'
NVCCFLAGS ?= -O3 -arch=native
NVCC ?= $(shell command -v nvcc)

plugins := $(addsuffix .so,$(basename $(wildcard *.c $(if $(NVCC),*.cu))))
rankbench = $(shell pkg-config --print-errors --cflags rankbench)

.PHONY: all clean
all: $(plugins)

# Without -fvisibility=hidden, the C library's `step` or `index` would replace one of yours.
%.so: %.c $(wildcard *.h)
	$(MPICC) $(CFLAGS) -shared -fPIC -fvisibility=hidden $(rankbench) $< -lm -o $@

%.so: %.cu $(wildcard *.h)
	$(NVCC) $(NVCCFLAGS) -shared -Xcompiler -fPIC $(rankbench) $< -o $@

clean:
	rm -f *.so
