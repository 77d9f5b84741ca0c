# The job simulator, for the tests, the demo and the benchmarks.

SIM := $(BUILD)/clusteran-sim
SIM_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(call files,tests/sim,-name '*.c'))

.PHONY: sim
sim test-programs: $(SIM)

# It shares only the base library with the program, so that its figures are a check on it.
$(SIM): $(SIM_OBJECTS) $(filter $(BUILD)/obj/src/base/%,$(OBJECTS))
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
