# If pkg-config does not find rankbench, put PREFIX/lib/pkgconfig on PKG_CONFIG_PATH.

ifeq ($(origin FC),default)
FC = gfortran
endif
FFLAGS ?= -O2 -Wall -Wextra

rod: rod.F90
	pkg-config --print-errors --exists rankbench
	$(FC) $(FFLAGS) -c $(shell pkg-config --variable=fortran_module rankbench)
	$(FC) $(FFLAGS) $< rankbench.o $(shell pkg-config --cflags --libs rankbench) -o $@

.PHONY: clean
clean:
	rm -f rod rankbench.o rankbench.mod
