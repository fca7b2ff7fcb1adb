/* The program has its own getenv and memory calls, as bash and some network libraries do. They
 * allocate, and do not work before main. glibc's malloc never calls them. */
#include "tests/support/case.h"

static bool started;
static _Thread_local int depth;

static void keep_record(const char *call)
{
    if (!started || depth)
        fail("%s was called %s", call, started ? "from malloc" : "before main");
    depth++;
    free(make(4));
    depth--;
}

char *getenv(const char *name)
{
    keep_record("getenv");
    return NULL;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    keep_record("mmap");
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

int munmap(void *address, size_t size)
{
    keep_record("munmap");
    return (int)syscall(SYS_munmap, address, size);
}

int madvise(void *address, size_t size, int advice)
{
    keep_record("madvise");
    return (int)syscall(SYS_madvise, address, size, advice);
}

int main(void)
{
    started = true;
    void **slots = map(PAGE, MAP_PRIVATE);
    depth++;
    guard_through_churn(slots);
    free(fill(malloc(32 * MB), MB, 0));
}
