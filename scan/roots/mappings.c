#include "scan/roots/mappings.h"

#include "heap/os/memory.h"
#include "heap/os/proc.h"
#include "heap/os/sys.h"
#include "heap/os/text.h"

#include <string.h>
#include <sys/mman.h>

struct mapping_list mappings;

static struct area storage = {.limit = GIB};

static enum mapping_backing backing_of(const char *name, bool has_inode, bool shared)
{
    static const char *const memory_names[] = {"/dev/zero",   "/dev/shm/", "/dev/hugepages/",
                                               "/SYSV",       "/memfd:",   "/anon_hugepage",
                                               "[anon_shmem:"};
    static const char *const device_names[] = {"/dev/",       "/sys/",     "/proc/", "/dmabuf",
                                               "anon_inode:", "[v",        "/[aio]", "socket:",
                                               "[uprobes]",   "/secretmem"};
    for (size_t at = 0; at < COUNT_OF(memory_names) && *name; at++)
        if (text_after(name, memory_names[at]))
            return shared ? BACKING_MEMORY : BACKING_FILE;
    for (size_t at = 0; at < COUNT_OF(device_names) && *name; at++)
        if (text_after(name, device_names[at]))
            return BACKING_DEVICE;
    return has_inode || shared ? BACKING_FILE : BACKING_NONE;
}

static const char *next_field(const char *cursor)
{
    cursor += strcspn(cursor, " ");
    return cursor + strspn(cursor, " ");
}

/* "start-end rwxp offset device inode name" */
static void add_mapping(const char *line, void *complete)
{
    struct mapping mapping = {.range.start = text_read_number(&line, 16)};
    line++;
    mapping.range.end = text_read_number(&line, 16);
    const char *rights = next_field(line);
    mapping.protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                         (rights[2] == 'x' ? PROT_EXEC : 0);
    mapping.shared = rights[3] == 's';
    const char *inode = next_field(next_field(next_field(rights)));
    const char *name = next_field(inode);
    mapping.backing = backing_of(name, *inode != '0', mapping.shared);
    if (mapping.backing == BACKING_DEVICE) {
        mappings.has_io_uring |= text_after(name, "anon_inode:[io_uring]") != NULL;
        mappings.has_kernel_aio |= text_after(name, "/[aio]") != NULL;
    }
    if (area_ensure(&storage, (mappings.count + 1) * sizeof mapping))
        ((struct mapping *)storage.bytes)[mappings.count++] = mapping;
    else
        *(bool *)complete = false;
}

bool mappings_read(void)
{
    mappings = (struct mapping_list){0};
    bool complete = true;
    long result = proc_each_line(proc_open("thread-self/maps"), add_mapping, &complete);
    mappings.items = (const struct mapping *)storage.bytes;
    return result == 0 && complete && mappings.count > 0;
}

const struct mapping *mapping_at(uintptr_t address)
{
    size_t low = 0;
    size_t high = mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (mappings.items[middle].range.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < mappings.count && range_has(mappings.items[low].range, address)
               ? &mappings.items[low]
               : NULL;
}

bool mapping_open(const struct mapping *mapping, struct range range)
{
    return (mapping->protection & PROT_READ) ||
           sys(SYS_mprotect, range.start, range_bytes(range), mapping->protection | PROT_READ) == 0;
}

void mapping_close(const struct mapping *mapping, struct range range)
{
    if (!(mapping->protection & PROT_READ))
        sys(SYS_mprotect, range.start, range_bytes(range), mapping->protection);
}
