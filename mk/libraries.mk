# The host libraries. NAME_CFLAGS and NAME_LIBS come from the user, else from pkg-config, else they
# rely on the compiler's own search path, which modules extend through CPATH and LIBRARY_PATH.

pkg_config = $(shell $(PKG_CONFIG) $1 $2 2>/dev/null)

# $(call library,NAME,pkg-config name,link name,header,a function of it)
define library
ifeq ($$(origin $1_CFLAGS),undefined)
$1_CFLAGS := $$(call pkg_config,--cflags,$2)
endif
ifeq ($$(origin $1_LIBS),undefined)
$1_LIBS := $$(or $$(call pkg_config,--libs,$2),-l$3)
endif
$1_header := $4
$1_function := $5
$1_remedy := put $2.pc on PKG_CONFIG_PATH, or set $1_CFLAGS and $1_LIBS
stamp_$1 = $$(MPICC) $$(CPPFLAGS) $$($1_CFLAGS) $$(LDFLAGS) $$($1_LIBS)
$(BUILD)/found/$1: | $(BUILD)/found/MPI
endef

$(eval $(call library,HWLOC,hwloc,hwloc,hwloc.h,hwloc_bitmap_to_ulongs))
$(eval $(call library,YAML,yaml-0.1,yaml,yaml.h,yaml_parser_initialize))
$(eval $(call library,ZLIB,zlib,z,zlib.h,gzopen))
$(eval $(call library,METIS,metis,metis,metis.h,METIS_PartGraphKway))
$(eval $(call library,CMOCKA,cmocka,cmocka,cmocka.h,_cmocka_run_group_tests))

MPI_header := mpi.h
MPI_function := MPI_Init_thread
MPI_remedy := set MPICC, which is now $(MPICC)
stamp_MPI = $(MPICC) $(CPPFLAGS) $(LDFLAGS)

# A library in a folder of its own is found there at run time too, also without its module.
comma := ,
with_run_paths = $1 $(patsubst -L%,-Wl$(comma)-rpath$(comma)%,$(filter -L/%,$1))

# METIS is optional, so a build only asks whether it links. METIS=no leaves it out.
has_metis := $(if $(filter no,$(METIS)),,$(shell echo 'int main(void) { return METIS_Free(0); }' | \
	$(CC) $(CPPFLAGS) $(METIS_CFLAGS) -include metis.h -x c - $(LDFLAGS) $(METIS_LIBS) -lm \
	-o /dev/null 2>/dev/null && echo yes))

# Links a small program, so that a missing library gets one message and not a page of errors.
$(BUILD)/found/%: $(BUILD)/stamps/%
	mkdir -p $(@D)
	{ printf '#include <%s>\n' setjmp.h stdarg.h stddef.h stdint.h $($*_header); \
		echo 'int main(void) { void *volatile used = (void *)$($*_function); return !used; }'; } >$@.c
	$(MPICC) $(CPPFLAGS) $($*_CFLAGS) $@.c $(LDFLAGS) $($*_LIBS) -o $@ 2>$@.log || { \
		sed 's/^/    /;3q' $@.log; \
		echo 'Cannot build with $($*_header). Run `make setup$(if $(filter CMOCKA,$*), test)`, or' \
			'load its module, or' $(call quote,$($*_remedy).); exit 1; } >&2
