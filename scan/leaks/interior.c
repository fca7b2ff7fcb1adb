#include "scan/leaks/interior.h"

#include "scan/roots/mappings.h"

#include <sys/mman.h>

/* A count before the elements: C++'s new[], or a length in bytes as SQLite keeps. */
static bool follows_count(const uint64_t *words, size_t bytes, size_t offset)
{
    return offset == sizeof *words && words[0] && (bytes - offset) % words[0] == 0;
}

/* The old std::string: length, capacity and a reference count before the characters. */
static bool follows_string_header(const uint64_t *words, size_t bytes, size_t offset)
{
    return offset == 3 * sizeof *words && words[0] <= words[1] && words[1] == bytes - offset - 1;
}

static bool is_virtual_table(uintptr_t address)
{
    const struct mapping *table = address % sizeof address ? NULL : mapping_at(address);
    return table && table->backing == BACKING_FILE && !table->shared &&
           table->protection == PROT_READ;
}

/* A C++ object seen as one of its later base classes. */
static bool is_base_class(const uint64_t *words, size_t bytes, size_t offset)
{
    return offset % sizeof *words == 0 && offset + sizeof *words <= bytes &&
           is_virtual_table(words[0]) && is_virtual_table(words[offset / sizeof *words]);
}

bool interior_is_conventional(uintptr_t start, size_t bytes, size_t offset)
{
    const uint64_t *words = (const uint64_t *)start;
    return follows_count(words, bytes, offset) || follows_string_header(words, bytes, offset) ||
           is_base_class(words, bytes, offset);
}
