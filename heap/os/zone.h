/* The stretch of addresses that dustpan calls its own. The kernel places nothing there unasked,
 * so it is never reserved: only what is in use is mapped, and `ulimit -v`, mlockall and core dumps
 * see no more than that. Nothing in the zone is a root.
 *
 * Bytes 4 and 5 of a heap address are 0x80 or more, then 0x1d: a pair that text, small numbers and
 * other addresses do not contain, so the mark filter finds pointers at any alignment by it. */
#pragma once

#include "heap/os/base.h"

#define ZONE_TAG 0x1d
#define TAGGED_START ((uintptr_t)ZONE_TAG << 40)
/* The part below the heap must hold the limits of all areas together, which are about 1 TiB. */
#define ZONE_START (TAGGED_START - 2048 * GIB)
#define ZONE_END (TAGGED_START + 1024 * GIB)

/* Tables with an entry for each part of the heap, each in a slice of its own. */
#define TABLE_SLICE_BYTES (4 * GIB)
#define TABLE_START(number) (ZONE_START + (number)*TABLE_SLICE_BYTES)

#define META_START TABLE_START(16)
#define META_END HEAP_START

#define HEAP_START (TAGGED_START + 512 * GIB)
#define HEAP_END ZONE_END

#define ZONE ((struct range){ZONE_START, ZONE_END})
