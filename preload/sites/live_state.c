#include "preload/sites/live_state.h"

#include "preload/sites/cfi.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Enough for dustpan's own frames, the loader's and those of exit(). */
enum { FRAME_LIMIT = 24 };

static_assert(CALLEE_SAVED_COUNT == 1 + CFI_OTHER_SAVED, "bp and the others");

struct cursor {
    uintptr_t address;
    struct live_state state; /* registers[0] is bp; the rest are in the order of cfi_row.others */
};

static const uintptr_t *locate(const struct cursor *cursor, struct cfi_place place, uintptr_t cfa)
{
    uintptr_t base = place.base == CFI_FROM_CFA  ? cfa
                     : place.base == CFI_FROM_SP ? cursor->state.sp
                                                 : cursor->state.registers[0];
    return (const uintptr_t *)(base + (uintptr_t)(intptr_t)place.offset);
}

static void step(struct cursor *cursor, const struct cfi_row *row)
{
    const uintptr_t *cfa_place = locate(cursor, row->rule.cfa, 0);
    struct cursor caller = *cursor;
    caller.state.sp = row->rule.cfa.indirect ? *cfa_place : (uintptr_t)cfa_place;
    caller.address = *locate(cursor, row->rule.return_address, caller.state.sp) - 1;
    for (size_t index = 0; index < CALLEE_SAVED_COUNT; index++) {
        struct cfi_place place = index ? row->others[index - 1] : row->rule.bp;
        if (place.base >= CFI_FROM_CFA)
            caller.state.registers[index] = *locate(cursor, place, caller.state.sp);
    }
    *cursor = caller;
}

static const void *object_at(uintptr_t address, struct dl_find_object *found)
{
    return _dl_find_object((void *)address, found) == 0 ? found->dlfo_link_map : NULL;
}

NOINLINE struct live_state live_state_find(void)
{
    struct cursor cursor = {0};
    __asm__ volatile("mov %%rbp, 0(%[to])\n\t"
                     "mov %%rbx, 8(%[to])\n\t"
                     "mov %%r12, 16(%[to])\n\t"
                     "mov %%r13, 24(%[to])\n\t"
                     "mov %%r14, 32(%[to])\n\t"
                     "mov %%r15, 40(%[to])\n\t"
                     "mov %%rsp, %[sp]\n\t"
                     "lea 0(%%rip), %[address]"
                     : [sp] "=&d"(cursor.state.sp), [address] "=&c"(cursor.address)
                     : [to] "a"(cursor.state.registers)
                     : "memory");
    struct dl_find_object found;
    const void *dustpan = object_at(cursor.address, &found);
    struct live_state program = cursor.state;
    bool left_dustpan = false;
    for (size_t count = 0; count < FRAME_LIMIT; count++) {
        const void *object = object_at(cursor.address, &found);
        struct cfi_row row;
        bool known = object && cfi_find(found.dlfo_eh_frame, cursor.address, &row);
        if (!left_dustpan && known && row.rule.signal_frame)
            return (struct live_state){.interrupted = (const ucontext_t *)cursor.state.sp};
        if (!left_dustpan) {
            program = cursor.state;
            left_dustpan = object != dustpan;
        }
        if (!known || row.rule.signal_frame || row.rule.return_address.base == CFI_NOWHERE)
            break;
        step(&cursor, &row);
        if (row.function == (uintptr_t)exit)
            return cursor.state;
    }
    return program;
}
