/* What the affinity mask and the cgroup allow this process. */
#pragma once

#include "heap/os/base.h"

struct resources {
    size_t cpus;
    size_t memory_bytes; /* SIZE_MAX if unlimited */
};

/* Opens files, so it belongs in a stop. */
struct resources resources_read(void);
