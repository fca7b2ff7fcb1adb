# The dustpan command, its manual page and its bash completion.
BUILD_PACKAGES += libdw-dev libelf-dev libjansson-dev libiberty-dev libunwind-dev

# Of the library's code, the command shares only what reads options.
CLI_SHARED = $(addprefix preload/options/,parse.c values.c spelling.c output_path.c) \
	heap/os/text.c
CLI_SOURCES = $(wildcard cli/*.c cli/*/*.c) $(CLI_SHARED)
CLI_OBJECTS = $(CLI_SOURCES:%.c=$(BUILD)/command/%.o)
CLI_LIBS = -ldw -lelf -ljansson -liberty

all: $(BUILD)/dustpan $(BUILD)/dustpan.1 $(BUILD)/dustpan.bash

$(CLI_OBJECTS): $(BUILD)/command/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/dustpan: $(CLI_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CLI_LIBS) -o $@

$(BUILD)/command/cli/main.o: Makefile

-include $(CLI_OBJECTS:.o=.d)

$(BUILD)/dustpan.1: cli/dustpan.1.in $(BUILD)/dustpan
	$(BUILD)/dustpan help manual | sed -e 's/@VERSION@/$(VERSION)/' \
		-e '/^@TABLES@$$/{r /dev/stdin' -e 'd}' $< > $@

$(BUILD)/dustpan.bash: $(BUILD)/dustpan
	$< help completion > $@

.PHONY: options-page
# After a change to options.def. The table is the last thing on the page.
options-page: $(BUILD)/dustpan
	sed -i '/^| Option /,$$d' docs/options.md
	$(BUILD)/dustpan help markdown >> docs/options.md
