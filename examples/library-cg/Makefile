# If pkg-config does not find rankbench-mpi, put PREFIX/lib/pkgconfig on PKG_CONFIG_PATH.
# Use the MPI that rankbench was built with.

MPICC ?= mpicc
CFLAGS ?= -O2 -Wall -Wextra

poisson: poisson.c
	pkg-config --print-errors --exists rankbench-mpi
	$(MPICC) $(CFLAGS) $< $(shell pkg-config --cflags --libs rankbench-mpi) -lm -o $@

.PHONY: clean
clean:
	rm -f poisson
