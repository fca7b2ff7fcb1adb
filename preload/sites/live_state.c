#include "preload/sites/live_state.h"

#include "heap/os/image.h"
#include "preload/sites/cfi.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Enough for dustpan's own frames, a signal's and those of exit(). */
enum { FRAME_LIMIT = 32 };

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
    caller.address =
        *locate(cursor, row->rule.return_address, caller.state.sp) - !row->rule.signal_frame;
    for (size_t index = 0; index < CALLEE_SAVED_COUNT; index++) {
        struct cfi_place place = index ? row->others[index - 1] : row->rule.bp;
        if (place.base >= CFI_FROM_CFA)
            caller.state.registers[index] = *locate(cursor, place, caller.state.sp);
    }
    *cursor = caller;
}

/* Whether the address is in libc or dustpan. Unlike a function's address, a string's cannot be a
 * stub in the executable. */
static bool is_in_runtime(uintptr_t address, struct dl_find_object *found)
{
    struct dl_find_object libc;
    return _dl_find_object((void *)address, found) == 0 &&
           (range_has(image_range(), address) ||
            (_dl_find_object((void *)gnu_get_libc_version(), &libc) == 0 &&
             found->dlfo_link_map == libc.dlfo_link_map));
}

/* Just after the instruction, or on it if the call is to be restarted. */
static bool is_at_system_call(uintptr_t address)
{
    struct dl_find_object found;
    return is_in_runtime(address, &found) && address % PAGE_BYTES >= 2 &&
           address % PAGE_BYTES <= PAGE_BYTES - 2 &&
           (memcmp((void *)(address - 2), "\x0f\x05", 2) == 0 ||
            memcmp((void *)address, "\x0f\x05", 2) == 0);
}

/* Other functions of libc may hold the only pointer to a block while they wait. */
static bool holds_no_blocks(uintptr_t function)
{
    const uintptr_t known[] = {(uintptr_t)exit,  (uintptr_t)quick_exit, (uintptr_t)abort,
                               (uintptr_t)raise, (uintptr_t)kill,       (uintptr_t)__assert_fail};
    for (size_t index = 0; index < COUNT_OF(known); index++)
        if (function == known[index])
            return true;
    return range_has(image_range(), function);
}

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

NOINLINE struct live_state live_state_find(int fatal_signal)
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
    struct live_state live = cursor.state;
    struct dl_find_object found;
    struct cfi_row row;
    bool past_signal = false;
    for (size_t count = 0; count < FRAME_LIMIT && is_in_runtime(cursor.address, &found) &&
                           cfi_find(found.dlfo_eh_frame, cursor.address, &row) &&
                           row.rule.return_address.base != CFI_NOWHERE;
         count++) {
        if (row.rule.signal_frame) {
            const ucontext_t *context = (const ucontext_t *)cursor.state.sp;
            if (past_signal)
                break;
            /* In a system call, all that the program holds is in its callee-saved registers. After
             * a crash Valgrind counts no others either. */
            if (!is_crash(fatal_signal) &&
                !is_at_system_call((uintptr_t)context->uc_mcontext.gregs[REG_RIP]))
                return (struct live_state){.interrupted = context};
            past_signal = true;
        }
        step(&cursor, &row);
        if (row.rule.signal_frame || holds_no_blocks(row.function))
            live = cursor.state;
    }
    return live;
}
