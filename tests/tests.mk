# Whole-program tests, and the targets that gather every folder's checks. See docs/testing.md.
PACKAGES += g++ liburing-dev python3 python3-pytest python3-pytest-xdist time procps util-linux \
	gdb strace lua5.4 perl gawk jq sqlite3 git redis-server redis-tools memcached nginx-light \
	libjemalloc-dev clang-format clang-tidy

JOBS ?= 2
SOAK_SECONDS ?= 1200

# ---- Test programs. They rely on the code that gcc -O2 gives, so they take neither CC nor CFLAGS.
$(BUILD)/tests/%: private override CC = gcc
$(BUILD)/tests/%: private override CXX = g++

CASE_BUILD = $(BUILD)/tests
CASE_SOURCES = $(wildcard tests/conformance/*/*.c tests/conformance/*/*.cc tests/programs/*.c)
CASE_PROGRAMS = $(addprefix $(BUILD)/,$(basename $(CASE_SOURCES)))
CASE_PLUGINS = $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/plugins/*.c))
CASE_SUPPORT_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
CASE_SUPPORT = $(CASE_BUILD)/support/libcase.a
CASE_HEADERS = $(wildcard tests/support/*.h)
CASE_FLAGS = -O2 -g -pthread -fomit-frame-pointer -U_FORTIFY_SOURCE -Wno-unused-parameter \
	$(addprefix -fno-builtin-,malloc calloc realloc free aligned_alloc posix_memalign)
# Lazy binding would need more stack than the smallest coroutines have.
CASE_LINK = $(CASE_SUPPORT) -Wl,-z,now -Wl,-rpath,$(abspath $(CASE_BUILD)/plugins) $(CASE_LIBS)
CASE_CXXFLAGS = -std=c++17 -I. -Wall -Wextra $(WERROR)

$(CASE_BUILD)/conformance/root/io_uring: private CASE_LIBS = -luring
$(CASE_BUILD)/conformance/api/mallocx: private CASE_LIBS = -ljemalloc

$(CASE_SUPPORT_OBJECTS): $(BUILD)/%.o: %.c $(CASE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CASE_FLAGS) -fPIC -fvisibility=hidden -c $< -o $@

$(CASE_SUPPORT): $(CASE_SUPPORT_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(CASE_PLUGINS): $(BUILD)/%.so: %.c $(CASE_SUPPORT)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CASE_FLAGS) -fPIC -shared $< $(CASE_SUPPORT) -o $@

$(patsubst %.c,$(BUILD)/%,$(filter %.c,$(CASE_SOURCES))): $(BUILD)/%: %.c $(CASE_SUPPORT)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CASE_FLAGS) $< $(CASE_LINK) -o $@

$(patsubst %.cc,$(BUILD)/%,$(filter %.cc,$(CASE_SOURCES))): $(BUILD)/%: %.cc $(CASE_SUPPORT)
	@mkdir -p $(@D)
	$(CXX) $(CASE_CXXFLAGS) $(CASE_FLAGS) $< $(CASE_LINK) -o $@

.PHONY: test-programs
test-programs: $(CASE_PROGRAMS) $(CASE_PLUGINS)

# ---- Running. ONLY selects tests by name, and OPTIONS adds to DUSTPAN_OPTIONS.
SUITES = /usr/bin/python3 -B -m pytest tests/suites --numprocesses=$(JOBS) --build=$(BUILD) \
	-k '$(ONLY)' --options='$(OPTIONS)' $(PYTEST_FLAGS)
MATRIX = sample

# Other folders append their own targets. Each ends with cmocka's totals or a line like ours.
CHECKS += check-programs

.PHONY: check check-all check-programs soak
check:
	@tests/tools/tally $(MAKE) --no-print-directory --keep-going $(CHECKS)

check-all:
	@$(MAKE) --no-print-directory check MATRIX=full

check-programs: all checking test-programs examples
	$(SUITES) --matrix=$(MATRIX)

soak: ONLY = test_mutator
soak: all checking test-programs
	$(SUITES) --matrix=full --soak-seconds=$$(($(SOAK_SECONDS) * $(JOBS)))

# ---- Lint
LINT_SOURCES = $(shell find heap scan preload cli examples tests -name '*.[ch]' -o -name '*.cc')
# A folder whose sources need more flags to parse appends them.
LINT_FLAGS +=

.PHONY: lint
lint:
	@echo layers; tests/tools/check-layers
	@echo clang-format; clang-format --dry-run --Werror $(LINT_SOURCES)
	@echo clang-tidy; printf '%s\n' $(filter %.c,$(LINT_SOURCES)) | \
		xargs -P $(JOBS) -I{} clang-tidy --quiet {} -- $(PROJECT_CFLAGS) $(LINT_FLAGS) \
		-w -fno-caret-diagnostics
