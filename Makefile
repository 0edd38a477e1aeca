VERSION := 1.0.0

BUILD ?= build
MPICC ?= mpicc
CFLAGS ?= -O3 -g

LIBRARIES := hwloc yaml-0.1 zlib
code_flags = -std=c11 -fopenmp -ffp-contract=off $(CFLAGS)
host_flags = -D_GNU_SOURCE -I. -I$(BUILD)/include -Wall -Wextra -Wshadow \
	-Wno-missing-field-initializers $(shell pkg-config --cflags $(LIBRARIES)) $(cuda_host_flags) $(code_flags)
libraries = $(shell pkg-config --libs $(LIBRARIES)) $(cuda_libraries) -lm -ldl

.PHONY: all
all: $(BUILD)/rankbench

sources := $(sort $(shell find bench kernels -name '*.c' -o -name '*.cu'))
include mk/cuda.mk
has_cuda := $(filter %.cu,$(sources))
include mk/stamps.mk
objects := $(sources:%=$(BUILD)/%.o)
shared_objects := $(filter-out $(BUILD)/bench/main.c.o,$(objects))

$(BUILD)/%.c.o: %.c
	@mkdir -p $(@D)
	$(MPICC) $(host_flags) -MMD -MP -c $< -o $@

$(BUILD)/rankbench: $(objects)
	$(MPICC) -fopenmp $(CFLAGS) $(LDFLAGS) $^ $(libraries) -o $@

# An archive, so that a unit test links only what it calls.
$(BUILD)/librankbench.a: $(shared_objects)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.c.o $(BUILD)/librankbench.a
	$(MPICC) -fopenmp $(CFLAGS) $(LDFLAGS) $^ $(libraries) -lcmocka -o $@

.SECONDARY:
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
