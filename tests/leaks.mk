# Tests of the command and of leak hunting.
PACKAGES += libcmocka-dev valgrind diffutils findutils

HUNT_BUILD = $(BUILD)/tests/leaks
HUNT_SOURCE = tests/leaks/programs
# The answers depend on the code that -O2 gives, so these do not take CFLAGS.
HUNT_FLAGS = -O2 -g -pthread -fomit-frame-pointer -fno-builtin -fno-ipa-icf -U_FORTIFY_SOURCE
HUNT_PROGRAMS = $(addprefix $(HUNT_BUILD)/,kinds graph endings stacks grower)
HUNT_PLUGINS = $(HUNT_BUILD)/first_plugin.so $(HUNT_BUILD)/second_plugin.so
LINT_FLAGS += -DNAME=in_plugin -DFRAME_BYTES=200

$(HUNT_PROGRAMS): $(HUNT_BUILD)/%: $(HUNT_SOURCE)/%.c $(HUNT_SOURCE)/rows.h
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(HUNT_FLAGS) $< -Wl,-rpath,'$$ORIGIN' -o $@

$(HUNT_PLUGINS): $(HUNT_BUILD)/%_plugin.so: $(HUNT_SOURCE)/plugin.c $(HUNT_SOURCE)/rows.h
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(HUNT_FLAGS) -DNAME=in_$*_plugin \
		-DFRAME_BYTES=$(if $(filter first,$*),200,3000) -fPIC -shared $< -o $@

$(HUNT_BUILD)/shop: $(HUNT_SOURCE)/shop.cc $(HUNT_SOURCE)/rows.h
	@mkdir -p $(@D)
	$(CXX) -I. -Wall -Wextra $(WERROR) $(HUNT_FLAGS) $< -o $@

$(HUNT_BUILD)/assessed: tests/cli/programs/assessed.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(HUNT_FLAGS) $< -o $@

# The units run under sanitizers, since they feed the parsers damaged input.
CLI_UNIT_FLAGS = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
CLI_UNIT_SOURCES = $(wildcard tests/cli/*.c cli/assessment/*.c cli/reports/*.c cli/suppressions/*.c \
	cli/symbols/*.c) cli/common.c cli/output.c cli/system.c $(CLI_SHARED)
CLI_UNIT_OBJECTS = $(CLI_UNIT_SOURCES:%.c=$(BUILD)/tests/cli/%.o)

$(CLI_UNIT_OBJECTS): $(BUILD)/tests/cli/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CLI_UNIT_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/tests/cli/units: $(CLI_UNIT_OBJECTS)
	$(CC) $(CLI_UNIT_FLAGS) $^ $(CLI_LIBS) -lcmocka -o $@

-include $(CLI_UNIT_OBJECTS:.o=.d)

HUNT = PYTHONPATH=tests/leaks /usr/bin/python3 -B -m pytest -c tests/suites/pytest.ini --rootdir=. \
	-p hunter --noconftest --numprocesses=$(JOBS) --build=$(BUILD) -k '$(ONLY)' $(PYTEST_FLAGS)

CHECKS += check-cli check-leaks

.PHONY: hunt-programs check-cli check-leaks check-valgrind
hunt-programs: $(HUNT_PROGRAMS) $(HUNT_PLUGINS) $(HUNT_BUILD)/shop

check-cli: all hunt-programs $(HUNT_BUILD)/assessed $(BUILD)/tests/cli/units
	ASAN_OPTIONS=detect_leaks=0 $(BUILD)/tests/cli/units
	$(HUNT) tests/cli

check-leaks: all checking examples hunt-programs
	$(HUNT) tests/leaks

# Prints dustpan's and Valgrind's answers for each stock command.
check-valgrind: all
	/usr/bin/python3 -B tests/leaks/stock.py $(BUILD)/dustpan
