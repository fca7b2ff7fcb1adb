#include "heap/large/imports.h"

#include "heap/os/memory.h"
#include "heap/os/message.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Declares private_NAME with the type of libc's NAME, and begins its definition. */
#define IMPORT(type, name, parameters) \
    __typeof__(name) private_##name;   \
    __attribute__((used)) type private_##name parameters

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static void (*thread_destructor)(void *);
static void *thread_state;
static THREAD_LOCAL bool dismissed;

void imports_dismiss_thread(void)
{
    if (thread_state && !dismissed) {
        dismissed = true;
        thread_destructor(thread_state);
    }
    thread_state = NULL;
}

IMPORT(int, pthread_key_create, (pthread_key_t * key, void (*destructor)(void *)))
{
    thread_destructor = destructor;
    *key = 0;
    return 0;
}

IMPORT(int, pthread_setspecific, (pthread_key_t key, const void *value))
{
    thread_state = (void *)value;
    return 0;
}

/* large_lock is held across fork. */
IMPORT(int, pthread_atfork, (void (*prepare)(void), void (*parent)(void), void (*child)(void)))
{
    return 0;
}

/* Its own tables go in the zone, where the pointers in them are not roots. */
IMPORT(void *, mmap, (void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset))
{
    void *pages = wanted ? NULL : memory_take(align_up(bytes, PAGE_BYTES));
    return pages ? pages : MAP_FAILED;
}

IMPORT(int, munmap, (void *start, size_t bytes))
{
    memory_unmap((uintptr_t)start, bytes);
    return 0;
}

IMPORT(int, madvise, (void *start, size_t bytes, int advice))
{
    return advice != MADV_DONTNEED || memory_purge((uintptr_t)start, bytes) ? 0 : -1;
}

/* It sees one CPU, a clock that stands still, and no environment, files or errno of the host's. */
IMPORT(long, sysconf, (int name))
{
    return name == _SC_PAGESIZE ? (long)PAGE_BYTES : 1;
}

IMPORT(int, sched_getaffinity, (pid_t pid, size_t bytes, cpu_set_t *cpus))
{
    CPU_ZERO_S(bytes, cpus);
    CPU_SET_S(0, bytes, cpus);
    return 0;
}

IMPORT(int, clock_gettime, (clockid_t clock, struct timespec *now))
{
    *now = (struct timespec){.tv_sec = 1};
    return 0;
}

IMPORT(char *, secure_getenv, (const char *name))
{
    return NULL;
}

IMPORT(ssize_t, readlink, (const char *path, char *target, size_t bytes))
{
    return -1;
}

IMPORT(long, syscall, (long number, ...))
{
    return -1;
}

int *private_errno_location(void);
__attribute__((used)) int *private_errno_location(void)
{
    static int error;
    return &error;
}

/* Only profiling needs these. Standing in for them keeps libm and libgcc_s out of the process. */
#define UNREACHABLE_IMPORT(name)                                    \
    void private_##name(void);                                      \
    __attribute__((used)) void private_##name(void)                 \
    {                                                               \
        message_abort("internal error: jemalloc called %s", #name); \
    }

UNREACHABLE_IMPORT(exp)
UNREACHABLE_IMPORT(log)
UNREACHABLE_IMPORT(round)
UNREACHABLE_IMPORT(_Unwind_Backtrace)
UNREACHABLE_IMPORT(_Unwind_GetIP)

// NOLINTEND(misc-unused-parameters)
