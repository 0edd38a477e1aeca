# The installed tree can be moved: the program finds its parts from its own place.

.PHONY: install uninstall dist

PREFIX ?= /usr/local

# A shell leaves the ~ of PREFIX=~/x to make, at times.
root = $(call quote,$(DESTDIR)$(if $(filter ~%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX)))
home = $(root)/share/rankbench
own_folders = $(home) $(root)/lib/rankbench $(root)/share/doc/rankbench
man_page = $(root)/share/man/man1/rankbench.1
completion = $(root)/share/bash-completion/completions/rankbench

# $(call copy,PATH...,FOLDER): readable by all, whatever the umask of the source tree was.
copy = mkdir -p $2 && tar -c --exclude=__pycache__ --mode=a+rX,go-w $1 | \
	tar -x -p --no-same-owner -C $2

fetched_libraries = $(if $(filter $(CURDIR)/.deps/%,$(nvshmem_library)),$(wildcard $(nvshmem_library)/*.so*))

# The packages that `make setup` fetched go along, so that the source tree can be removed.
install: all
	$(call say,COPY,to $(DESTDIR)$(PREFIX))
	rm -rf $(home)/tools $(home)/.venv $(root)/lib/rankbench
	install -D $(BUILD)/rankbench $(root)/bin/rankbench
	$(if $(strip $(modules)),install -D -t $(root)/lib/rankbench $(modules) $(fetched_libraries))
	umask 022 && $(call copy,tools/rankbench configs slurm $(wildcard .venv),$(home))
	umask 022 && $(call copy,README.md $(wildcard docs/*.md docs/*.svg docs/*.png),$(root)/share/doc/rankbench)
	install -D -m 644 docs/rankbench.1 $(man_page)
	install -D -m 644 tools/completion.bash $(completion)

uninstall:
	rm -rf $(own_folders)
	rm -f $(root)/bin/rankbench $(man_page) $(completion)

archive = $(BUILD)/rankbench-$(VERSION).tar.gz

dist:
	git diff --quiet HEAD || echo 'The archive holds the last commit, without your changes.' >&2
	mkdir -p $(BUILD)
	git archive --prefix=rankbench-$(VERSION)/ -o $(archive) HEAD
	echo $(archive)
