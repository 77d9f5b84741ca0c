# build/clusteran-mpi: the same program, with --parallel_mode mpi. MPICC names the MPI compiler.

MPICC ?= mpicc
MPI_OBJECTS := $(filter-out %/team/alone.o,$(OBJECTS)) $(BUILD)/obj/src/team/mpi.o
# For the linter. Open MPI's wrapper has this flag, and the build itself needs none.
MPI_INCLUDES = $(addprefix -isystem ,$(shell $(MPICC) --showme:incdirs))

.PHONY: mpi mpi-deps test-mpi
mpi: $(BUILD)/clusteran-mpi

$(BUILD)/obj/src/team/mpi.o: private override CC = $(MPICC)
$(BUILD)/obj/src/team/mpi.o: | mpi-deps

$(BUILD)/clusteran-mpi: private override CC = $(MPICC)
$(BUILD)/clusteran-mpi: $(MPI_OBJECTS)
	@echo "LD $@"
	@$(LINK_PROGRAM) -o $@ $^ $(LIBS)

$(BUILD)/tidy/src/team/mpi.c.ok: TIDY_FLAGS = $(MPI_INCLUDES)
$(BUILD)/tidy/src/team/mpi.c.ok: | mpi-deps

test-mpi: mpi test-programs
	CLUSTERAN_BUILD=$(abspath $(BUILD)) $(PYTEST) -q tests/mpi $(PYTEST_ARGS)

mpi-deps: | build-deps
	@command -v $(MPICC) >/dev/null || scripts/install-deps.sh mpi
