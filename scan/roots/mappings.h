/* The process's mappings, as listed during a stop. */
#pragma once

#include "heap/os/base.h"

enum mapping_backing {
    BACKING_NONE,   /* private anonymous memory */
    BACKING_FILE,   /* a file, mapped shared or private */
    BACKING_MEMORY, /* shared anonymous memory, System V memory, a memfd or /dev/shm */
    BACKING_DEVICE, /* reading it may have effects, so it is no root */
};

struct mapping {
    struct range range;
    uint8_t protection; /* PROT_* */
    uint8_t backing;
    bool shared;
};

/* In address order. Valid until the next call. */
extern struct mapping_list {
    const struct mapping *items;
    size_t count;
    bool has_io_uring;
    bool has_kernel_aio;
} mappings;

/* False if the list cannot be had in full. */
bool mappings_read(void);

/* The mapping around an address, or NULL. */
const struct mapping *mapping_at(uintptr_t address);
/* That one or the next, which may be the end of the list. */
const struct mapping *mapping_from(uintptr_t address);

/* Makes part of an unreadable mapping readable, and puts its protection back. */
bool mapping_open(const struct mapping *mapping, struct range range);
void mapping_close(const struct mapping *mapping, struct range range);
