# Unit tests of heap/ and scan/, linked with the library's own objects but without preload/.
# UNIT selects tests by a pattern, as in `make check-unit UNIT='probation_*'`.
PACKAGES += libcmocka-dev
CHECKS += check-unit

UNIT_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard tests/unit/*/*.c)))
UNIT_SUBJECTS = $(filter $(BUILD)/library/heap/% $(BUILD)/library/scan/%,$(LIBRARY_OBJECTS))

# Unlike the other tests, these are compiled as the library is.
$(BUILD)/tests/unit/%: private override CC := $(CC)

$(UNIT_OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) $(LIBRARY_CFLAGS) -fno-lto -MMD -MP -c $< -o $@

-include $(UNIT_OBJECTS:.o=.d)

# All of it, main included, is a shared object: the collector's code reaches TLS in ways that the
# linker cannot convert for a program.
$(BUILD)/tests/unit/libunit.so: $(UNIT_OBJECTS) $(UNIT_SUBJECTS) $(BUILD)/library/jemalloc.o
	$(CC) $(CFLAGS) $(LIBRARY_CFLAGS) $(ONE_PARTITION) $(LDFLAGS) -shared $^ -pthread -lcmocka \
		-Wl,-z,now,-z,defs -o $@

$(BUILD)/tests/unit/run: $(BUILD)/tests/unit/libunit.so
	$(CC) $(LDFLAGS) -L$(@D) -lunit -Wl,-rpath,'$$ORIGIN' -o $@

.PHONY: check-unit
check-unit: $(BUILD)/tests/unit/run
	$< $(if $(UNIT),'$(UNIT)')
