# libdustpan.so. It exports only what it interposes, and binds everything at load time, since the
# lazy binder needs more stack than a small coroutine has.
BUILD_PACKAGES += libjemalloc-dev

LIBRARY_SOURCES = $(shell find heap scan preload -name '*.c' -o -name '*.S')
LIBRARY_OBJECTS = $(LIBRARY_SOURCES:%=$(BUILD)/library/%.o)
LIBRARY_CFLAGS = -fPIC -fvisibility=hidden -fno-plt -fno-strict-aliasing -flto -mpopcnt -falign-functions=64 \
	-fno-stack-protector -U_FORTIFY_SOURCE -Wno-missing-field-initializers \
	$(addprefix -fno-builtin-,malloc calloc realloc free aligned_alloc posix_memalign) \
	$(if $(CHECKING),-DDUSTPAN_CHECKING=1)
# Link-time optimisation treats the library as one unit, which clang does unasked.
ONE_PARTITION = $(if $(findstring clang,$(shell $(CC) --version)),,-flto-partition=one)

all: $(BUILD)/libdustpan.so

$(LIBRARY_OBJECTS): $(BUILD)/library/%.o: %
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_CFLAGS) -MMD -MP -c $< -o $@

-include $(LIBRARY_OBJECTS:.o=.d)

# A private jemalloc, since the program may bring its own: only a few symbols stay visible under new
# names, and what it would ask of libc goes to heap/large/imports.c.
JEMALLOC_ARCHIVE = $(shell $(CC) -print-file-name=libjemalloc_pic.a)
JEMALLOC_EXPORTS = mallocx xallocx dallocx mallctl malloc_conf je_opt_cache_oblivious
JEMALLOC_IMPORTS = pthread_key_create pthread_setspecific pthread_atfork mmap munmap madvise \
	sysconf sched_getaffinity clock_gettime secure_getenv readlink syscall
JEMALLOC_IMPORTS += exp log round _Unwind_Backtrace _Unwind_GetIP

$(BUILD)/library/jemalloc.o: preload/library.mk
	@mkdir -p $(@D)
	$(LD) -r -u mallocx $(JEMALLOC_ARCHIVE) -o $@.whole
	objcopy -R .init_array -R .rela.init_array --strip-debug $(JEMALLOC_EXPORTS:%=-G private_%) \
		$(foreach name,$(JEMALLOC_EXPORTS) $(JEMALLOC_IMPORTS),--redefine-sym $(name)=private_$(name)) \
		--redefine-sym __errno_location=private_errno_location $@.whole $@
	@rm $@.whole

$(BUILD)/libdustpan.so: $(LIBRARY_OBJECTS) $(BUILD)/library/jemalloc.o
	$(CC) $(WARNINGS) $(CFLAGS) $(LIBRARY_CFLAGS) $(ONE_PARTITION) $(LDFLAGS) -shared $^ -o $@ \
		-Wl,-z,now,-z,relro,-z,defs,--gc-sections,--hash-style=gnu

# The same, with assertions, and with each minor and concurrent mark checked against a full one.
.PHONY: checking
checking:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/checking CHECKING=1 all
