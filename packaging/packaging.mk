# Installation, the source tarball and the Debian package.
PACKAGES += dpkg-dev

PREFIX ?= /usr/local
RELEASE = dustpan-$(VERSION)
RELEASE_FILES = .ci .clang-format .clang-tidy .gitignore CHANGELOG.md COPYING Makefile README.md \
	cli docs examples heap packaging preload scan tests

# The scripts find these in their environment, where a path needs no quoting.
install uninstall deb: export BUILD := $(BUILD)
install uninstall deb: export VERSION := $(VERSION)
install uninstall: export PREFIX := $(PREFIX)

.PHONY: install uninstall dist deb
install: all
	@packaging/place install

uninstall:
	@packaging/place uninstall

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file=$(BUILD)/$(RELEASE).tar.gz --transform='s,^,$(RELEASE)/,' \
		--sort=name --owner=root:0 --group=root:0 --mode=u+rw,go=rX,a-s \
		--exclude=__pycache__ --exclude-backups $(RELEASE_FILES)

deb: all
	@packaging/make-deb
