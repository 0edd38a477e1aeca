# Tests, linters and fuzzers.

.PHONY: test test-unit test-end-to-end test-transports lint lint-format lint-python lint-shell fuzz

# $(call need_modules,GOAL,MODULE...)
need_modules = $(PYTHON) -c 'import $(subst $() ,$(comma),$2)' || \
	{ echo 'Run `make setup $1`, or set PYTHON.' >&2; exit 1; }

# Tests run more threads than there are cores, where spinning only delays the others.
test-unit test-end-to-end: export OMP_WAIT_POLICY = passive

# The sanitizers' usual exit code, 1, would pass for that of a wrong case.
test-unit test-end-to-end: export UBSAN_OPTIONS = exitcode=99:print_stacktrace=1
test-unit test-end-to-end: export ASAN_OPTIONS = \
	exitcode=99:allocator_may_return_null=1:protect_shadow_gap=0:detect_leaks=$(find_leaks)
test-unit: find_leaks := 1
# Open MPI unloads the plug-ins that leak, so that no suppression can name them.
test-end-to-end: find_leaks := 0

unit_tests := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/unit/test_*.c)))

library_tests := $(if $(NVCC),$(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/library/test_*.c))))
# tests/test_library_mpi.py starts it on several ranks.
mpi_library_test := $(if $(NVCC),$(BUILD)/tests/library/distributed)
cmocka_objects := $(addsuffix .c.o,$(unit_tests) $(library_tests) $(mpi_library_test))

$(cmocka_objects): private own_flags = $(CMOCKA_CFLAGS)
$(cmocka_objects): $(BUILD)/found/CMOCKA

$(unit_tests): %: %.c.o $(BUILD)/internals.a
	$(call say,LINK,$@)
	$(call link,$(call with_run_paths,$(CMOCKA_LIBS)))

# These see the library as a user's program does.
$(library_tests): $(library)
$(mpi_library_test): $(mpi_library)
$(library_tests) $(mpi_library_test): %: %.c.o
	$(call say,LINK,$@)
	$(if $(filter $(mpi_library),$^),$(MPICC),$(CC)) $(optimise) $(LDFLAGS) $^ -Wl,-rpath,'$$ORIGIN/../..' $(cuda_runtime) \
		$(call with_run_paths,$(CMOCKA_LIBS)) -lm -pthread -o $@

test: test-unit test-end-to-end

test-unit: $(unit_tests) $(library_tests)
	failed=0; for test in $^; do $$test || failed=1; done; exit $$failed

# With pytest-xdist, this many tests run at once. Ranks need cores: where they share one with much
# other work, every message waits for a time slice.
TEST_JOBS ?= $(shell echo $$(($$(nproc) < 4 ? 0 : $$(nproc) < 16 ? $$(nproc) / 2 : 8)))
in_parallel = -p xdist --numprocesses=$(TEST_JOBS) --dist=loadgroup

# Plug-ins that happen to be installed claim fixture names and options, or fail to load.
test-end-to-end: export PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1

# One unit test takes all of the GPU's memory, so the two kinds never run at once.
test-end-to-end: all $(BUILD)/rankbench-faulty $(BUILD)/tests/unit/test_split \
		$(BUILD)/tests/unit/test_distributed $(library_tests) $(mpi_library_test) $(stress_test) \
		| $(if $(filter test test-unit,$(MAKECMDGOALS)),test-unit)
	$(call need_modules,test,pytest numpy scipy pandas matplotlib yaml)
	RANKBENCH_BUILD=$(BUILD) $(PYTHON) -m pytest \
		$$($(PYTHON) -c 'import xdist' 2>/dev/null && echo $(in_parallel)) $(PYTEST_FLAGS)

# What a user runs first on a node with several GPUs.
test-transports: PYTEST_FLAGS = -m gpu -rs $(patsubst %,tests/test_%.py,transports stress \
	direct_access resident nccl_algorithms library_mpi link cg cg_reproducible)
test-transports: test-end-to-end

c_files = $(shell find bench examples include kernels tests -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')
shell_files = $(shell grep -rlIE '^$(hash)(!.*\b(ba)?sh$$| shellcheck shell=)' \
	--exclude='*.py' .ci slurm tests tools)
module_patterns = $(addprefix %_,$(modules:$(BUILD)/rankbench-%.so=%.c))
petsc_includes := $(patsubst -I%,-isystem %,$(call pkg_config,--cflags-only-I,PETSc))
tidy_stamps = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(sources)) \
	$(filter $(module_patterns),$(module_sources)) \
	$(filter-out $(if $(NVCC),,tests/library/% tests/stress/% %_cuda.c) $(if $(petsc_includes),,%/petsc.c),$(shell find examples tests -name '*.c')) \
	$(if $(NVCC),kernels/library_absent.c kernels/distributed/public_absent.c))

# The examples are linted as a user builds them.
$(BUILD)/examples/% $(BUILD)/tidy/examples/%: private CPPFLAGS += $(if $(NVCC),-DRB_WITH_CUDA)
$(BUILD)/examples/plugin-petsc/% $(BUILD)/tidy/examples/plugin-petsc/%: private CPPFLAGS += $(petsc_includes)

lint: lint-format lint-python lint-shell $(tidy_stamps)

lint-format:
	clang-format --dry-run --Werror $(c_files)

lint-python:
	$(call need_modules,lint,ruff mypy)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

lint-shell:
	shellcheck $(shell_files)

# Macros write the calls of a build without CUDA, whose parameters have no use and short names.
$(BUILD)/tidy/%_absent.c.ok: tidy_flags = --checks=-readability-inconsistent-declaration-parameter-name

# The object is rebuilt when one of the file's headers changes.
$(BUILD)/tidy/%.c.ok: $(BUILD)/%.c.o .clang-tidy
	$(call say,TIDY,$*.c)
	mkdir -p $(@D)
	clang-tidy --quiet $(tidy_flags) $*.c -- -std=c11 -fopenmp $(header_flags) $(module_includes) $(CMOCKA_CFLAGS) \
		$$($(MPICC) -show | grep -o -- ' -I[^ ]*') >$@ 2>&1 || { cat $@; exit 1; }

FUZZ_SECONDS ?= 600
fuzzers := $(basename $(notdir $(wildcard tests/fuzz/*.c)))

# libFuzzer is clang's, so the fuzzers have a build of their own.
fuzz:
	OMPI_CC=clang $(MAKE) CC=clang BUILD=$(BUILD)-fuzz CUDA=no SANITIZE=1 CFLAGS=-fsanitize=fuzzer-no-link \
		$(fuzzers:%=run-fuzzer-%)

$(fuzzers:%=$(BUILD)/tests/fuzz/%): %: %.c.o $(BUILD)/internals.a
	$(call say,LINK,$@)
	$(call link,-fsanitize=fuzzer)

# What it finds stays beside the program. tests/fuzz/NAME/ may hold seeds, and NAME.dict words.
run-fuzzer-%: $(BUILD)/tests/fuzz/%
	mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$<. \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $<.corpus $(wildcard tests/fuzz/$*/)
