/* The executable and libraries that stacks pass through. A record outlives its module, so that
 * frames in an unloaded plugin can still be named. Writers hold tables_lock. */
#pragma once

#include "heap/os/base.h"

enum { BUILD_ID_LIMIT = 32 };

struct module {
    struct module *next;
    struct range range;
    uintptr_t bias; /* an address less this is an address in the file */
    const void *unwind_index;
    bool loaded;

    char build_id[2 * BUILD_ID_LIMIT + 1]; /* in hexadecimal; may be empty */
    char path[];
};

/* Notes the executable's path while /proc is within reach. */
void modules_start(void);

/* The loaded module at this address, or NULL. */
const struct module *module_at(uintptr_t address);

/* Describes the module at this address in storage that lasts until the next call, or gives NULL.
 * It needs no lock, but callers take turns. */
const struct module *module_peek(uintptr_t address);

/* Marks modules that have gone since the last call, and says whether there were any. */
bool modules_notice_unloading(void);

/* Where the dynamic loader is. Needs no lock. */
struct range modules_loader(void);
