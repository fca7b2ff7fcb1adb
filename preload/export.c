#include "preload/export.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>

extern struct next __start_dustpan_next[] __attribute__((visibility("hidden")));
extern struct next __stop_dustpan_next[] __attribute__((visibility("hidden")));

bool libc_has(const void *address)
{
    struct dl_find_object libc;
    return _dl_find_object((void *)gnu_get_libc_version(), &libc) == 0 &&
           address >= libc.dlfo_map_start && address < libc.dlfo_map_end;
}

void *next_resolve(struct next *next)
{
    int error = errno;
    void *address = dlsym(RTLD_NEXT, next->name);
    if (!address)
        dlerror();
    next->in_libc = libc_has(address);
    store_release(&next->address, address);
    errno = error;
    return address;
}

void next_resolve_all(void)
{
    for (struct next *next = __start_dustpan_next; next < __stop_dustpan_next; next++)
        next_address(next);
}
