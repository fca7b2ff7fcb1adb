# `make` builds the library and the command. Each folder's .mk file adds its own targets.
VERSION = 0.1.0

BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wformat=2 \
	-Wwrite-strings $(WERROR)
PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -DDUSTPAN_VERSION=\"$(VERSION)\" -I. $(WARNINGS)

# Debian packages: those that `make` needs, and those of every other target. Each .mk file appends.
BUILD_PACKAGES = gcc make binutils libc6-dev
PACKAGES = $(BUILD_PACKAGES)

.DELETE_ON_ERROR:
.PHONY: all build-deps deps clean
all:

build-deps:
	@tests/tools/install-missing $(sort $(BUILD_PACKAGES))

deps:
	@tests/tools/install-missing $(sort $(PACKAGES))

clean:
	rm -rf $(BUILD)

include $(wildcard preload/*.mk cli/*.mk packaging/*.mk examples/*.mk tests/*.mk tests/bench/*.mk \
	tests/shipping/*.mk)
