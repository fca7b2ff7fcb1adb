# Tests of what a user receives: the tarball, a build with clang, the installed files, the package.
PACKAGES += clang git pkgconf man-db liblsan0 libjemalloc2
CHECKS += check-shipping

# One process, since the tests share one build.
.PHONY: check-shipping
check-shipping: all examples test-programs hunt-programs
	$(HUNT) --numprocesses=0 tests/shipping
