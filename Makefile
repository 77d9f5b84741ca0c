# make              builds build/clusteran
# make demo         diagnoses a simulated job, or yours with DATA=DIR
# make test         builds and runs the tests
# The other targets are in mk/, and listed in docs/development.md.
#
# Whatever a target lacks is installed with apt-get or dnf; NO_INSTALL=1 only prints the command.

BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-builtin-rules --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(JOBS))
PKG_CONFIG ?= pkg-config
export NO_INSTALL PKG_CONFIG CC

LIBRARIES = sqlite3 libcjson xlsxwriter libpcre2-8 zlib libarchive
# These wait until a recipe uses them, since the libraries may only just have been installed.
ISAL = $(if $(NO_ISAL),,$(shell $(PKG_CONFIG) --exists libisal && echo libisal))
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell \
    $(PKG_CONFIG) --cflags $(LIBRARIES) $(ISAL))) $(if $(ISAL),-DCA_HAVE_ISAL))$(LIBRARY_CFLAGS)
# The program loads libarchive when it needs it.
LIBS = $(shell $(PKG_CONFIG) --libs $(filter-out libarchive,$(LIBRARIES)) $(ISAL)) -lm -ldl -pthread

WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes \
    -Wmissing-prototypes -Wno-missing-field-initializers $(if $(WERROR),-Werror)
# -fwrapv: sums of absurd times from a damaged file wrap, and are not undefined.
# -ffp-contract=off: x86-64 and aarch64 give the same digits.
# -fvisibility=hidden: only what the headers in include/clusteran/ declare is exported to plug-ins.
LANGUAGE = -std=c11 -D_GNU_SOURCE -DCA_BUILT_IN -fwrapv -ffp-contract=off -fno-math-errno \
    -fvisibility=hidden
INCLUDES = -Iinclude -Isrc -I$(BUILD)/gen
COMPILE = $(CC) $(LANGUAGE) $(INCLUDES) $(LIBRARY_CFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -pthread
# Plug-ins call back into the program, so its public symbols are exported.
LINK_PROGRAM = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--dynamic-list=mk/exported-symbols.txt

files = $(sort $(shell find $(1) -type f $(2)))
RECIPE_SOURCES := $(call files,recipes,-name '*.c')
SOURCES := $(filter-out src/team/mpi.c,$(call files,src,-name '*.c')) $(RECIPE_SOURCES)
RESOURCES := $(call files,src recipes,! -name '*.[ch]' ! -name '.*' ! -name '*.pyc')
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/obj/src/cli/%,$(OBJECTS))
GENERATED := $(BUILD)/gen/recipes.inc $(BUILD)/gen/resources.inc

.PHONY: all clean build-deps FORCE
.DELETE_ON_ERROR:
all: $(BUILD)/clusteran

$(BUILD)/clusteran: $(OBJECTS)
	@echo "LD $@"
	@$(LINK_PROGRAM) -o $@ $^ $(LIBS)

# Recipes see nothing of src/: only the public headers, and those in include/internal/.
$(BUILD)/obj/recipes/%.o: INCLUDES = -Iinclude -Irecipes

$(BUILD)/obj/%.o: %.c | build-deps $(GENERATED)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<
	@$(if $(WERROR),touch,rm -f) $@.strict

$(BUILD)/obj/src/base/resource.o: $(RESOURCES)

$(BUILD)/gen/recipes.inc: FORCE
	@scripts/generate-list.sh recipes $@ $(RECIPE_SOURCES)

$(BUILD)/gen/resources.inc: FORCE
	@scripts/generate-list.sh resources $@ $(RESOURCES)

build-deps:
	@scripts/install-deps.sh build

clean:
	rm -rf $(BUILD)

include $(wildcard mk/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
