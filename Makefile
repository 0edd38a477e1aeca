# `make help` lists the goals, and docs/install.md the variables.

VERSION := 1.0.0

BUILD ?= build$(if $(call is_on,$(SANITIZE)),-sanitize)
MPICC ?= mpicc
PKG_CONFIG ?= pkg-config
PYTHON ?= $(firstword $(wildcard $(CURDIR)/.venv/bin/python3) python3)

is_on = $(filter-out 0 no,$1)
quote = '$(subst ','\'',$1)'

# Each step prints one short line; V=1 prints the commands.
ifeq ($(call is_on,$(V)),)
MAKEFLAGS += --silent --no-print-directory
say = printf '  %-6s%s\n' $1 $(call quote,$2)
endif
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:

ifneq ($(filter setup,$(MAKECMDGOALS)),)
include mk/setup.mk
else

.PHONY: all run clean help
all: $(BUILD)/rankbench

include mk/stamps.mk mk/libraries.mk mk/build.mk mk/check.mk mk/install.mk

all: $(modules) $(library) $(mpi_library)

export RANKBENCH_PYTHON = $(PYTHON)

run: all
	out=results/quick-$$(date +%Y%m%d-%H%M%S) && \
		$(BUILD)/rankbench run configs/quick.yaml --out $$out && $(BUILD)/rankbench report $$out

clean:
	rm -rf $(BUILD)

help:
	printf '%-21s%s\n' \
		all 'build $(BUILD)/rankbench and the libraries (the default)' \
		'setup [GOAL...]' 'install what is missing, then make the goals' \
		run 'run configs/quick.yaml and write its report' \
		test 'run the tests, with those for a GPU if there is one' \
		test-transports 'check the communication between the GPUs of this node' \
		lint 'check format, static analysis and types' \
		fuzz 'fuzz each parser for FUZZ_SECONDS' \
		cuda-portability 'compile the tuned kernels for the oldest and newest GPUs' \
		cuda-plugins 'compile the CUDA plug-ins of the examples and the tests' \
		install 'install under PREFIX; uninstall removes it' \
		install-library 'install only librankbench' \
		install-mpi-library 'install only that and librankbench-mpi' \
		dist 'pack the last commit as $(archive)' \
		clean 'remove $(BUILD)'

endif
