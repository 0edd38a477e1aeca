# librankbench and librankbench-mpi, from the same objects that the program times, and the files
# that find them. The second holds all of the first, so a program links one of the two.

# The number changes only if a function or a struct does.
soname := librankbench.so.1
mpi_soname := librankbench-mpi.so.1
library := $(BUILD)/$(soname)
mpi_library := $(BUILD)/$(mpi_soname)

ifneq ($(NVCC),)
library_sources := $(filter kernels/primitives/% kernels/krylov/% $(addprefix kernels/distributed/, \
	comm.c spmv.c kernels.cu resident_plan.cu) kernels/core/scope.c kernels/core/error.c kernels/core/%_cuda.c,$(sources))
mpi_library_objects := $(call objects_of,$(filter-out $(library_sources), \
	$(filter kernels/distributed/%,$(sources))),$(units))
library_objects := $(call objects_of,$(library_sources),$(units))
else
library_sources := kernels/core/error.c kernels/library_absent.c
mpi_library_objects := $(BUILD)/kernels/distributed/public_absent.c.o
library_objects := $(library_sources:%=$(BUILD)/%.o)
endif

# Not by $(MPICC): librankbench builds without MPI and the program's other libraries.
$(filter %.c.o,$(library_objects)): $(BUILD)/%.c.o: %.c $(BUILD)/stamps/library
	$(call say,CC,$<)
	mkdir -p $(@D)
	$(CC) $(filter-out -fopenmp,$(host_flags))  -fPIC -MMD -MP -c $< -o $@

stamp_library = $(CC) $(host_flags)
$(library_objects) $(mpi_library_objects): private cuda_object_flags := -Xcompiler=-fPIC
$(mpi_library_objects): private own_flags := -fPIC

$(library): $(library_objects) mk/librankbench.map $(BUILD)/stamps/link
	$(call say,LINK,$@)
	$(CC) -shared $(optimise) $(LDFLAGS) $(library_objects) $(cuda_runtime) -lm -o $@ \
		-Wl,-soname,$(soname),--version-script=mk/librankbench.map

$(mpi_library): $(library_objects) $(mpi_library_objects) mk/librankbench-mpi.map $(BUILD)/stamps/link
	$(call say,LINK,$@)
	$(MPICC) -shared -fopenmp $(optimise) $(LDFLAGS) $(filter %.o,$^) $(cuda_runtime) -lm -ldl -o $@ \
		-Wl,-soname,$(mpi_soname),--version-script=mk/librankbench-mpi.map

# A transport's module takes what it calls from here, so it serves the program and the library.
$(BUILD)/module-support.a: $(library_objects) $(mpi_library_objects) $(BUILD)/stamps/link
	rm -f $@
	$(AR) rcs $@ $(filter %.o,$^)

# A program that calls the library needs CUDA's runtime too, for its memory and streams.
stamp_package = s|@VERSION@|$(VERSION)|; s|@SONAME@|$(soname)|; s|@MPI_SONAME@|$(mpi_soname)|; \
	s|@DEFINES@|$(if $(NVCC),RB_WITH_CUDA)|; s|@CUDA_INCLUDE@|$(cuda_runtime_include)|; \
	s|@CUDA_CFLAGS@|$(if $(NVCC),-DRB_WITH_CUDA $(addprefix -I,$(cuda_runtime_include)))|; \
	s|@CUDA_LIBS@|$(filter -L% -lcudart,$(cuda_runtime))|; \
	s|@CUDA_RUN_PATH@|$(patsubst -L%,:%,$(filter -L%,$(cuda_runtime)))|; \
	s|@CUDA_LINK@|$(filter-out -lstdc++,$(cuda_runtime))|

package_files := $(patsubst mk/%.in,$(BUILD)/%,$(wildcard mk/package/*.in))

$(BUILD)/package/%: mk/package/%.in $(BUILD)/stamps/package
	mkdir -p $(@D)
	sed $(call quote,$(stamp_package)) $< >$@
