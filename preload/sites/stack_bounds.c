#include "preload/sites/stack_bounds.h"

#include "heap/os/sys.h"
#include "scan/threads/thread.h"

/* A stack pointer that is further below is taken to be on another stack. */
#define LONGEST_JUMP_BYTES (64 * MIB)

THREAD_LOCAL struct range stack_known;

static THREAD_LOCAL bool bottom_found;
static THREAD_LOCAL uintptr_t probed_page; /* in the present walk */

void stack_bounds_begin(uintptr_t sp)
{
    probed_page = 0;
    if (likely(sp >= stack_known.start && stack_known.end))
        return;
    if (!stack_known.end && thread_self && thread_self->plain_stack) {
        uintptr_t page = align_down(thread_self->plain_stack, PAGE_BYTES);
        stack_known = (struct range){page, page + PAGE_BYTES - sizeof(uintptr_t) + 1};
    }
    while (!bottom_found && sp < stack_known.start && stack_known.start - sp < LONGEST_JUMP_BYTES) {
        bottom_found = !sys_can_read((const void *)(stack_known.start - PAGE_BYTES));
        stack_known.start -= bottom_found ? 0 : PAGE_BYTES;
    }
}

bool stack_bounds_probe(uintptr_t slot)
{
    if (slot % sizeof slot)
        return sys_can_read((const void *)slot);
    if (align_down(slot, PAGE_BYTES) != probed_page || !probed_page)
        probed_page = sys_can_read((const void *)slot) ? align_down(slot, PAGE_BYTES) : 0;
    return probed_page;
}
