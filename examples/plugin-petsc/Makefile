# Builds petsc.so, if pkg-config finds PETSc. It must be built on the same MPI as rankbench.
# If pkg-config does not find rankbench, put PREFIX/lib/pkgconfig on PKG_CONFIG_PATH.

MPICC ?= mpicc
CFLAGS ?= -O2 -Wall -Wextra

rankbench = $(shell pkg-config --print-errors --cflags rankbench)
petsc_flags = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags PETSc))
petsc_libraries = $(shell pkg-config --libs PETSc) -Wl,-rpath,$(shell pkg-config --variable=libdir PETSc)

petsc.so: petsc.c
	@pkg-config --exists PETSc || { echo 'This example needs PETSc: install libpetsc-real-dev,' \
		'or put the folder of PETSc.pc on PKG_CONFIG_PATH.' >&2; exit 1; }
	$(MPICC) $(CFLAGS) -shared -fPIC -fvisibility=hidden $(rankbench) $(petsc_flags) $< $(petsc_libraries) -o $@

.PHONY: clean
clean:
	rm -f petsc.so
