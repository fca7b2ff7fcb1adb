# `make` builds the library and the command. Each folder's .mk file adds its own targets.
VERSION = 0.1.0

BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wformat=2 \
	-Wwrite-strings $(WERROR)
PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -DDUSTPAN_VERSION=\"$(VERSION)\" -I. $(WARNINGS)

# Debian packages for `make deps`. Each .mk file appends what its targets need.
PACKAGES = gcc make binutils libc6-dev

.PHONY: all clean
all:

clean:
	rm -rf $(BUILD)

include $(wildcard preload/*.mk cli/*.mk examples/*.mk tests/*.mk tests/bench/*.mk)
