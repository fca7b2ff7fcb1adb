#include "scan/roots/mappings.h"

#include "heap/os/memory.h"
#include "heap/os/proc.h"
#include "heap/os/sys.h"
#include "heap/os/text.h"
#include "heap/span.h"

#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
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
    mappings.has_io_uring |= text_after(name, "anon_inode:[io_uring]") != NULL;
    mappings.has_kernel_aio |= text_after(name, "/[aio]") != NULL;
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

static bool add_mapping(struct mapping mapping)
{
    if (!area_ensure(&storage, (mappings.count + 1) * sizeof mapping))
        return false;
    ((struct mapping *)storage.bytes)[mappings.count++] = mapping;
    return true;
}

/* "start-end rwxp offset device inode name" */
static void add_line(const char *line, void *complete)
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
    *(bool *)complete &= add_mapping(mapping);
}

/* ---- PROCMAP_QUERY, from Linux 6.11. It is several times faster, since it spells out no path. */

struct query {
    uint64_t size;
    uint64_t flags;
    uint64_t address;
    struct range range;
    uint64_t rights; /* PROT_*, and QUERY_SHARED */
    uint64_t page_bytes;
    uint64_t offset;
    uint64_t inode;
    uint64_t device;
    uint32_t name_bytes;
    uint32_t build_id_bytes;
    char *name;
    char *build_id;
};

#define QUERY_REQUEST _IOWR('f', 17, struct query)
enum { QUERY_SHARED = 0x08, QUERY_OR_NEXT = 0x10, KNOWN_FILE_COUNT = 512 };

/* Files that are mapped privately and are known by name not to be devices. */
static struct file_identity {
    uint64_t inode;
    uint64_t device;
} known_files[KNOWN_FILE_COUNT] BULKY;

static long find_backing(long fd, const struct query *found, struct mapping *mapping)
{
    struct file_identity *known = &known_files[found->inode % KNOWN_FILE_COUNT];
    mapping->backing = found->inode ? BACKING_FILE : BACKING_NONE;
    /* The kernel's own anonymous pages, such as the vDSO's, are readable and not writable. */
    if (!mapping->shared &&
        (found->inode ? known->inode == found->inode && known->device == found->device
                      : (mapping->protection & (PROT_READ | PROT_WRITE)) != PROT_READ))
        return 0;
    char name[PATH_MAX] = "";
    struct query query = {sizeof query, .address = found->range.start, .name_bytes = sizeof name,
                          .name = name};
    long result = sys(SYS_ioctl, fd, QUERY_REQUEST, &query);
    mapping->backing = backing_of(name, found->inode, mapping->shared);
    if (result == 0 && mapping->backing == BACKING_FILE)
        *known = (struct file_identity){found->inode, found->device};
    return result;
}

/* There may be tens of thousands of aliases, and the program has changed none of them. */
static uintptr_t end_of_aliases(uintptr_t address)
{
    while (heap_has(address) && SPAN_TABLE[heap_unit_of(address)].aliased)
        address = align_down(address, UNIT_BYTES) + UNIT_BYTES;
    return address;
}

static bool read_by_query(long fd)
{
    for (uintptr_t address = 0;;) {
        struct query query = {sizeof query, QUERY_OR_NEXT, address};
        long result = sys(SYS_ioctl, fd, QUERY_REQUEST, &query);
        if (result < 0)
            return result == -ENOENT;
        struct mapping mapping = {{size_max(query.range.start, address), query.range.end},
                                  query.rights & (PROT_READ | PROT_WRITE | PROT_EXEC),
                                  .shared = query.rights & QUERY_SHARED};
        uintptr_t alias_end = end_of_aliases(mapping.range.start);
        if (alias_end > mapping.range.start)
            mapping = (struct mapping){
                {mapping.range.start, alias_end}, PROT_READ | PROT_WRITE, BACKING_MEMORY, true};
        else if (find_backing(fd, &query, &mapping) < 0)
            return false;
        if (!add_mapping(mapping))
            return false;
        address = mapping.range.end;
    }
}

bool mappings_read(void)
{
    long fd = proc_open("thread-self/maps");
    mappings = (struct mapping_list){0};
    bool complete = read_by_query(fd);
    if (complete) {
        sys(SYS_close, fd);
    } else {
        mappings = (struct mapping_list){0};
        complete = true;
        complete = proc_each_line(fd, add_line, &complete) == 0 && complete;
    }
    mappings.items = (const struct mapping *)storage.bytes;
    return complete && mappings.count > 0;
}

const struct mapping *mapping_from(uintptr_t address)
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
    return mappings.items + low;
}

const struct mapping *mapping_at(uintptr_t address)
{
    const struct mapping *mapping = mapping_from(address);
    return mapping < mappings.items + mappings.count && range_has(mapping->range, address) ? mapping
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
