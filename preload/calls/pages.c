/* Calls that change mappings, where they touch the zone or hide where pointers are. */
#include "heap/heap.h"
#include "preload/calls/call.h"
#include "preload/threads.h"
#include "scan/copy/compaction.h"
#include "scan/gc.h"
#include "scan/roots/roots.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Linux 6.13. */
#define MADV_GUARD_INSTALL_ADVICE 102

static struct range range_of(const struct call *call)
{
    return (struct range){(uintptr_t)call->args[0],
                          align_up((uintptr_t)call->args[0] + (size_t)call->args[1], PAGE_BYTES)};
}

/* Advice that changes nothing which the next user of the pages could notice. */
static bool is_passing_advice(int advice)
{
    return advice <= MADV_DONTNEED || advice == MADV_FREE || advice == MADV_COLD ||
           advice == MADV_PAGEOUT || advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE;
}

static long alter_heap_pages(const struct call *call)
{
    int third = (int)call->args[2];
    /* On an alias, which is shared memory, even passing advice would mean something else. */
    if (call->number == SYS_madvise && is_passing_advice(third) &&
        !heap_has_small_blocks_in(range_of(call)))
        return call_through(call);
    /* Such guards do not show in the mappings. Older kernels refuse too, so programs fall back. */
    if (call->number == SYS_madvise && third == MADV_GUARD_INSTALL_ADVICE) {
        errno = EINVAL;
        return -1;
    }
    if (call->number == SYS_pkey_mprotect && (int)call->args[3] > 0)
        gc_decline("the program has put a protection key on a block");
    bool locks = call->number == SYS_mlock || call->number == SYS_mlock2;
    heap_note_altered(range_of(call), locks ? ALTERED_LOCK : ALTERED_MAPPING);
    /* A concurrent mark reads blocks at any time. */
    bool excluded = threads_attach() && gc_exclude();
    if (excluded)
        compaction_undo(range_of(call));
    long result = call_through(call);
    if (excluded)
        gc_admit();
    return result;
}

/* For calls that need a mapping, and that change nothing when they fail for want of one. */
static long call_needing_mappings(const struct call *call)
{
    int error = errno;
    long result = call_through(call);
    if ((int)result != -1 || errno != ENOMEM || !thread_self || !gc_yield_mappings())
        return result;
    errno = error;
    return call_through(call);
}

long call_alter_pages(const struct call *call)
{
    if (!range_is_empty(range_overlap(range_of(call), heap_addresses())))
        return alter_heap_pages(call);
    if ((call->number == SYS_mprotect || call->number == SYS_pkey_mprotect) &&
        !(call->args[2] & PROT_WRITE))
        roots_note_write_revoked(range_of(call));
    return call_needing_mappings(call);
}

long call_lock_all(const struct call *call)
{
    bool locks = call->number == SYS_mlockall;
    bool excluded = threads_attach() && gc_exclude();
    if (excluded && locks)
        compaction_undo(heap_addresses());
    long result = call_through(call);
    if ((int)result == 0)
        store_relaxed(&heap_settings.all_locked, locks);
    if (excluded)
        gc_admit();
    return result;
}

long call_map(const struct call *call)
{
    if (range_is_empty(range_overlap(range_of(call), ZONE)) || !call->args[0])
        return call_needing_mappings(call);
    if ((call->args[3] & MAP_FIXED) && heap_has((uintptr_t)call->args[0]))
        return alter_heap_pages(call);
    if (call->args[3] & MAP_FIXED_NOREPLACE) {
        errno = EEXIST;
        return -1;
    }
    if (call->args[3] & MAP_FIXED) {
        gc_decline("the program has mapped memory at the collector's own addresses");
        return call_through(call);
    }
    /* Some runtimes scatter their mappings by random hints. */
    struct call unhinted = *call;
    unhinted.args[0] = 0;
    return call_needing_mappings(&unhinted);
}
