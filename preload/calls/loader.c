/* A library loaded with RTLD_DEEPBIND finds libc before it finds us, and would pass our blocks to
 * glibc's free. So before the first such load, libc's own symbol table is pointed at our
 * definitions. A lookup in libc by handle then finds ours as well. */
#include "heap/os/image.h"
#include "heap/os/sys.h"
#include "preload/export.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

struct symbols {
    uintptr_t base;
    ElfW(Sym) * table;
    const char *names;
    const uint32_t *buckets; /* of the GNU hash table */
    const uint32_t *chains;  /* by symbol index */
    uint32_t bucket_count;
    int protection;
};

static int protection_at(const struct dl_find_object *object, uintptr_t address)
{
    const ElfW(Ehdr) *header = object->dlfo_map_start;
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++)
        if (segment->p_type == PT_LOAD &&
            address - object->dlfo_link_map->l_addr - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_READ;
}

static bool symbols_at(const void *address, struct symbols *symbols)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return false;
    const uint32_t *hash = NULL;
    *symbols = (struct symbols){.base = object.dlfo_link_map->l_addr};
    for (const ElfW(Dyn) *entry = object.dlfo_link_map->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            symbols->table = (void *)entry->d_un.d_ptr;
        else if (entry->d_tag == DT_STRTAB)
            symbols->names = (void *)entry->d_un.d_ptr;
        else if (entry->d_tag == DT_GNU_HASH)
            hash = (void *)entry->d_un.d_ptr;
    }
    if (!hash || !symbols->table || !symbols->names)
        return false;
    symbols->bucket_count = hash[0];
    symbols->buckets = hash + 4 + 2 * (size_t)hash[2];
    symbols->chains = symbols->buckets + hash[0] - hash[1];
    symbols->protection = protection_at(&object, (uintptr_t)symbols->table);
    return true;
}

/* Steps along a bucket's chain of symbol indexes, which ends with 0. */
static uint32_t chain_next(const struct symbols *symbols, uint32_t index)
{
    return symbols->chains[index] & 1 ? 0 : index + 1;
}

/* Where another library stands between us and libc, it may yet look libc's definition up. */
static void redirect(const struct symbols *libc, const char *name, uintptr_t ours)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uintptr_t next = 0;
    for (uint32_t at = libc->buckets[hash % libc->bucket_count]; at; at = chain_next(libc, at)) {
        ElfW(Sym) *symbol = &libc->table[at];
        if (strcmp(libc->names + symbol->st_name, name) != 0)
            continue;
        if (!next)
            next = (uintptr_t)dlsym(RTLD_NEXT, name);
        uintptr_t page = align_down((uintptr_t)&symbol->st_value, PAGE_BYTES);
        if (libc->base + symbol->st_value == next &&
            sys(SYS_mprotect, page, PAGE_BYTES, libc->protection | PROT_WRITE) == 0) {
            store_relaxed(&symbol->st_value, ours - libc->base);
            sys(SYS_mprotect, page, PAGE_BYTES, libc->protection);
        }
    }
}

static void redirect_libc(void)
{
    struct symbols own;
    struct symbols libc;
    if (!symbols_at((void *)image_range().start, &own) ||
        !symbols_at(gnu_get_libc_version(), &libc))
        return;
    next_resolve_all();
    for (uint32_t bucket = 0; bucket < own.bucket_count; bucket++)
        for (uint32_t at = own.buckets[bucket]; at; at = chain_next(&own, at))
            redirect(&libc, own.names + own.table[at].st_name, own.base + own.table[at].st_value);
}

static void prepare_for(int flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (flags & RTLD_DEEPBIND)
        pthread_once(&once, redirect_libc);
}

/* These are reached from trampolines.S, and return the function to go on to. */
__attribute__((used)) void *before_dlopen(const char *path, int flags);
void *before_dlopen(const char *path, int flags)
{
    (void)path;
    prepare_for(flags);
    return next_address(NEXT_RECORD(dlopen));
}

__attribute__((used)) void *before_dlmopen(Lmid_t namespace, const char *path, int flags);
void *before_dlmopen(Lmid_t namespace, const char *path, int flags)
{
    (void)path;
    prepare_for(namespace == LM_ID_BASE ? flags : 0);
    return next_address(NEXT_RECORD(dlmopen));
}
