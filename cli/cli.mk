# The dustpan command, its manual page, and installation.
PACKAGES += libdw-dev libelf-dev libjansson-dev libiberty-dev libunwind-dev

PREFIX ?= /usr/local

# Of the library's code, the command shares only what reads options.
CLI_SHARED = $(addprefix preload/options/,parse.c values.c spelling.c output_path.c) \
	heap/os/text.c
CLI_SOURCES = $(wildcard cli/*.c cli/*/*.c) $(CLI_SHARED)
CLI_OBJECTS = $(CLI_SOURCES:%.c=$(BUILD)/command/%.o)
CLI_LIBS = -ldw -lelf -ljansson -liberty

all: $(BUILD)/dustpan

$(CLI_OBJECTS): $(BUILD)/command/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/dustpan: $(CLI_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CLI_LIBS) -o $@

$(BUILD)/command/cli/main.o: Makefile

-include $(CLI_OBJECTS:.o=.d)

$(BUILD)/dustpan.1: cli/dustpan.1.in $(BUILD)/dustpan
	$(BUILD)/dustpan help manual | sed -e '/^@TABLES@$$/{r /dev/stdin' -e 'd}' $< > $@

.PHONY: install uninstall options-page
install: all $(BUILD)/dustpan.1
	install -D $(BUILD)/dustpan '$(DESTDIR)$(PREFIX)/bin/dustpan'
	install -D -m 644 $(BUILD)/libdustpan.so '$(DESTDIR)$(PREFIX)/lib/libdustpan.so'
	install -D -m 644 preload/dustpan.h '$(DESTDIR)$(PREFIX)/include/dustpan.h'
	install -D -m 644 $(BUILD)/dustpan.1 '$(DESTDIR)$(PREFIX)/share/man/man1/dustpan.1'

uninstall:
	cd '$(DESTDIR)$(PREFIX)' && rm -f bin/dustpan lib/libdustpan.so include/dustpan.h \
		share/man/man1/dustpan.1

# After a change to options.def. The table is the last thing on the page.
options-page: $(BUILD)/dustpan
	sed -i '/^| Option /,$$d' docs/options.md
	$(BUILD)/dustpan help markdown >> docs/options.md
