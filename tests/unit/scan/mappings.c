#include "scan/roots/mappings.h"
#include "tests/unit/support/unit.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

TEST(mappings_have_the_right_protection_and_backing)
{
    int memory = memfd_create("a name with  spaces", 0);
    int file = open("/proc/self/exe", O_RDONLY);
    const struct {
        int protection, flags, fd;
        enum mapping_backing backing;
    } rows[] = {{PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, BACKING_NONE},
                {PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, BACKING_NONE},
                {PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, BACKING_MEMORY},
                {PROT_READ, MAP_SHARED, memory, BACKING_MEMORY},
                {PROT_WRITE, MAP_PRIVATE, memory, BACKING_FILE},
                {PROT_READ | PROT_EXEC, MAP_PRIVATE, file, BACKING_FILE}};
    /* Enough for the list to take many reads. */
    uintptr_t starts[1200];
    for (size_t at = 0; at < COUNT_OF(starts); at++) {
        size_t row = at % COUNT_OF(rows);
        starts[at] = (uintptr_t)mmap(NULL, PAGE_BYTES, rows[row].protection, rows[row].flags,
                                     rows[row].fd, 0);
    }
    assert_true(mappings_read());
    for (size_t at = 0; at < COUNT_OF(starts); at++) {
        size_t row = at % COUNT_OF(rows);
        const struct mapping *mapping = mapping_at(starts[at]);
        assert_non_null(mapping);
        assert_ptr_equal(mapping_at(starts[at] + PAGE_BYTES - 1), mapping);
        assert_int_equal(mapping->protection, rows[row].protection);
        assert_int_equal(mapping->shared, (rows[row].flags & MAP_SHARED) != 0);
        assert_int_equal(mapping->backing, rows[row].backing);
    }
    assert_null(mapping_at(0));
    if (getauxval(AT_SYSINFO_EHDR))
        assert_int_equal(mapping_at(getauxval(AT_SYSINFO_EHDR))->backing, BACKING_DEVICE);
}
