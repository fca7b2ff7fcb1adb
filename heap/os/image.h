/* Where this library is loaded. */
#pragma once

#include "heap/os/base.h"

/* From the linker. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

INLINE struct range image_range(void)
{
    return (struct range){(uintptr_t)__ehdr_start, align_up((uintptr_t)_end, PAGE_BYTES)};
}
