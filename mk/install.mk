# The installed tree can be moved: the program finds its parts from its own place.

.PHONY: install install-library install-mpi-library uninstall dist

PREFIX ?= /usr/local

# Not every shell expands the ~ of PREFIX=~/x.
root = $(call quote,$(DESTDIR)$(PREFIX:~/%=$(HOME)/%))
home = $(root)/share/rankbench
headers = $(root)/include/rankbench
cmake_package = $(root)/lib/cmake/rankbench
manual = $(root)/share/doc/rankbench
man_page = $(root)/share/man/man1/rankbench.1
completion = $(root)/share/bash-completion/completions/rankbench

# $(call copy,PATH...,FOLDER): readable by all, whatever the umask.
copy = install -d $2 && cp -fRP --parents $1 $2 && chmod -R a+rX,go-w $2

example_sources = $(wildcard $(addprefix examples/*/,*.c *.cu *.h *.F90 *.py *.yaml Makefile CMakeLists.txt))
python_package = $(shell find tools/rankbench -type f ! -name '*.pyc')
# $(call compile_python,PYTHON,FOLDER): a user cannot write bytecode to a read-only prefix. A hash
# ties it to its source, because a copy of the tree changes the times. Only the tools need Python.
compile_python = umask 022; $1 -m compileall -qq -f -j0 --invalidation-mode checked-hash -s $(home) $2 || \
	echo 'Some Python files have no bytecode, so the tools may start slowly.' >&2
fetched_libraries = $(if $(filter $(CURDIR)/.deps/%,$(nvshmem_library)),$(wildcard $(nvshmem_library)/*.so*))

# The packages that `make setup` fetched go along, so that the source tree can be removed.
install: all install-mpi-library
	$(call say,COPY,to $(DESTDIR)$(PREFIX))
	rm -rf $(home)/tools $(home)/.venv
	install -D $(BUILD)/rankbench $(root)/bin/rankbench
	$(call copy,$(python_package) configs slurm $(wildcard .venv),$(home))
	install -m 644 bench/record/tuning.regex $(home)/tools/rankbench
	$(call compile_python,$(PYTHON),$(home)/tools)
	$(if $(wildcard .venv),$(call compile_python,.venv/bin/python3,$(home)/tools $(home)/.venv))
	$(call copy,README.md CHANGELOG.md $(wildcard docs/*.md docs/*.svg docs/*.png),$(manual))
	install -D -m 644 docs/rankbench.1 $(man_page)
	install -D -m 644 tools/completion.bash $(completion)

install-library: $(library) $(package_files)
	install -D $(library) $(root)/lib/$(soname)
	ln -sf $(soname) $(root)/lib/librankbench.so
	install -D -m 644 -t $(headers) include/rankbench/*
	install -D -m 644 -t $(root)/lib/pkgconfig $(filter %/rankbench.pc,$(package_files))
	install -D -m 644 -t $(cmake_package) $(filter %.cmake,$(package_files))
	$(call copy,$(example_sources),$(home))

install-mpi-library: install-library $(mpi_library) $(modules)
	install -D $(mpi_library) $(root)/lib/$(mpi_soname)
	ln -sf $(mpi_soname) $(root)/lib/librankbench-mpi.so
	install -m 644 -t $(root)/lib/pkgconfig $(filter %-mpi.pc,$(package_files))
	rm -rf $(root)/lib/rankbench
	$(if $(strip $(modules)),install -D -t $(root)/lib/rankbench $(modules) $(fetched_libraries))

uninstall:
	rm -rf $(home) $(manual) $(root)/lib/rankbench $(headers) $(cmake_package)
	rm -f $(addprefix $(root)/lib/,$(soname) $(mpi_soname) librankbench.so librankbench-mpi.so \
		pkgconfig/rankbench.pc pkgconfig/rankbench-mpi.pc)
	rm -f $(root)/bin/rankbench $(man_page) $(completion)

archive = $(BUILD)/rankbench-$(VERSION).tar.gz

dist:
	git diff --quiet HEAD || echo 'The archive holds the last commit, without your changes.' >&2
	mkdir -p $(BUILD)
	git archive --prefix=rankbench-$(VERSION)/ -o $(archive) HEAD
	echo $(archive)
