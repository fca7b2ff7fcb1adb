# `make bench`: see docs/benchmarks.md.
PACKAGES += python3 libgc-dev libmimalloc2.0 libjemalloc2 liblsan0 heaptrack \
	libtcmalloc-minimal4 redis-server redis-tools lua5.4 gawk perl jq sqlite3 g++

BENCH_WORKLOADS = $(patsubst tests/bench/workloads/%.c,$(BUILD)/bench/%, \
	$(wildcard tests/bench/workloads/*.c))
# Otherwise the compiler may remove the very calls being timed.
BENCH_KEEP_CALLS = $(addprefix -fno-builtin-,malloc calloc realloc free)

.PHONY: bench bench-programs
bench: all bench-programs
	@/usr/bin/python3 -B tests/bench/bench.py --build=$(BUILD) --with='$(WITH)' \
		--options='$(OPTIONS)' $(if $(RUNS),--runs=$(RUNS)) $(if $(SHOW),--show) $(BENCH)

bench-programs: $(BENCH_WORKLOADS) $(BUILD)/tests/programs/copy_sparse \
	$(addprefix $(BUILD)/bench/,maps lines.txt measure bdwgc_preload.so lsan_start.so)

$(BENCH_WORKLOADS): $(BUILD)/bench/%: tests/bench/workloads/%.c \
		$(wildcard tests/bench/workloads/*.h)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) $(BENCH_KEEP_CALLS) -pthread -o $@ $<

$(BUILD)/bench/maps: tests/bench/workloads/maps.cc tests/bench/workloads/workload.h
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -I. -Wall -Wextra $(WERROR) $(CFLAGS) -o $@ $<

# The input of sed and sort.
$(BUILD)/bench/lines.txt:
	@mkdir -p $(@D)
	seq 300000 | gawk '{ print "alpha" $$1 * 7919 % 300007, "beta" $$1 % 977, "gamma" $$1 * 31 }' > $@

$(BUILD)/bench/measure: tests/bench/measure.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -o $@ $<

$(BUILD)/bench/bdwgc_preload.so: BENCH_LIBS = -lgc
$(BUILD)/bench/%.so: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $< $(BENCH_LIBS)
