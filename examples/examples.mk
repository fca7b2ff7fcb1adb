# Small leaky programs. `make demo` shows one of them with and without dustpan.
EXAMPLES = $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

$(EXAMPLES): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) $< -o $@

.PHONY: examples demo
examples: $(EXAMPLES)

demo: all $(BUILD)/examples/leaky_service
	@printf '\nOn glibc:\n'
	@$(BUILD)/examples/leaky_service
	@printf '\nThe same binary under `dustpan run`:\n'
	@$(BUILD)/dustpan run -- $(BUILD)/examples/leaky_service
