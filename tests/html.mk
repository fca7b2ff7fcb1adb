# Tests of the web page, in headless Chromium.
PACKAGES += chromium chromium-driver python3-selenium fonts-dejavu-core
CHECKS += check-html

.PHONY: check-html
check-html: all examples hunt-programs
	$(HUNT) --numprocesses=0 tests/html
