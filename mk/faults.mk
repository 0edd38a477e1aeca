# The harness with faults planted, for the tests that checks can fail, and the stress test of the
# transports. The product holds none of it.

wrapped := job_start runner_run share_measure timer_run trial_run exchange_begin exchange_end comm_open \
	comm_allreduce comm_allreduce_begin comm_allreduce_to_host metis_is_built comm_alloc comm_alloc_reduction \
	vector_draft_publish MPI_Iallreduce MPI_Test

$(BUILD)/rankbench-faulty: $(objects) $(patsubst %,$(BUILD)/%.o,$(wildcard tests/faults/*.c)) $(BUILD)/stamps/link
	$(call say,LINK,$@)
	$(call link,$(exports) $(wrapped:%=-Wl$(comma)--wrap=%))

# Beside the harness, where the transports' modules are.
stress_test := $(if $(NVCC),$(BUILD)/rankbench-stress)
$(BUILD)/rankbench-stress: $(BUILD)/tests/stress/main.c.o $(BUILD)/tests/stress/rounds.cu.o \
		$(shared_objects) $(BUILD)/stamps/link
	$(call say,LINK,$@)
	$(call link,$(exports))
