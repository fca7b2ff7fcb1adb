#include "preload/signals/restart.h"

#include "heap/os/clock.h"
#include "heap/os/image.h"
#include "preload/calls/park.h"
#include "preload/signals/descriptor_timeout.h"
#include "preload/signals/transfers.h"

#include <linux/futex.h>
#include <signal.h>
#include <string.h>

/* How far before a `syscall` instruction its number is looked for. */
enum { LOOK_BACK_BYTES = 40, SYSCALL_BYTES = 2 };
/* Our signal can follow the return from a handler before the thread has run one instruction. */
#define SAME_INTERRUPTION_TIME (500 * MILLISECOND)

THREAD_LOCAL struct signal_history signal_history;

static THREAD_LOCAL struct {
    uintptr_t place;
    uint64_t stamp;
} last_program_interruption;

enum timeout_form {
    NOT_RESTARTED,
    AS_IT_IS,       /* no timeout, an absolute one, or one that the kernel has brought up to date */
    RECEIVE_OPTION, /* the descriptor's own, for input */
    SEND_OPTION,    /* and for output */
    MILLISECONDS,
    TIMESPEC,
    TIMESPEC_WITH_REMAINDER,
};

struct timeout {
    uint8_t form;
    uint8_t argument;
};

/* Every call that a handled signal ends with EINTR despite SA_RESTART, or cuts short. */
static const struct timeout timeouts[] = {
    [SYS_poll] = {MILLISECONDS, 2},
    [SYS_epoll_wait] = {MILLISECONDS, 3},
    [SYS_epoll_pwait] = {MILLISECONDS, 3},
    [SYS_epoll_pwait2] = {TIMESPEC, 3},
    [SYS_futex] = {TIMESPEC, 3},
    [SYS_rt_sigtimedwait] = {TIMESPEC, 2},
    [SYS_semtimedop] = {TIMESPEC, 3},
    [SYS_io_getevents] = {TIMESPEC, 4},
    [SYS_io_pgetevents] = {TIMESPEC, 4},
    [SYS_nanosleep] = {TIMESPEC_WITH_REMAINDER, 0},
    [SYS_clock_nanosleep] = {TIMESPEC_WITH_REMAINDER, 2},
    [SYS_select] = {AS_IT_IS},
    [SYS_pselect6] = {AS_IT_IS},
    [SYS_ppoll] = {AS_IT_IS},
    [SYS_pause] = {AS_IT_IS},
    [SYS_rt_sigsuspend] = {AS_IT_IS},
    [SYS_msgrcv] = {AS_IT_IS},
    [SYS_msgsnd] = {AS_IT_IS},
    [SYS_semop] = {AS_IT_IS},
    [SYS_read] = {RECEIVE_OPTION, 0},
    [SYS_readv] = {RECEIVE_OPTION, 0},
    [SYS_preadv2] = {RECEIVE_OPTION, 0},
    [SYS_write] = {SEND_OPTION, 0},
    [SYS_writev] = {SEND_OPTION, 0},
    [SYS_pwritev2] = {SEND_OPTION, 0},
    [SYS_recvfrom] = {RECEIVE_OPTION, 0},
    [SYS_recvmsg] = {RECEIVE_OPTION, 0},
    [SYS_recvmmsg] = {RECEIVE_OPTION, 0},
    [SYS_sendto] = {SEND_OPTION, 0},
    [SYS_sendmsg] = {SEND_OPTION, 0},
    [SYS_sendmmsg] = {SEND_OPTION, 0},
    [SYS_accept] = {RECEIVE_OPTION, 0},
    [SYS_accept4] = {RECEIVE_OPTION, 0},
    [SYS_connect] = {SEND_OPTION, 0},
    [SYS_sendfile] = {SEND_OPTION, 0},
    [SYS_splice] = {RECEIVE_OPTION, 0},
    [SYS_futex_waitv] = {AS_IT_IS},
};

static struct timeout timeout_of(const struct call *call)
{
    if ((size_t)call->number >= COUNT_OF(timeouts))
        return (struct timeout){NOT_RESTARTED};
    bool absolute = (call->number == SYS_clock_nanosleep && (call->args[1] & TIMER_ABSTIME)) ||
                    (call->number == SYS_futex && (call->args[1] & FUTEX_CMD_MASK) != FUTEX_WAIT);
    return absolute ? (struct timeout){AS_IT_IS} : timeouts[call->number];
}

/* Makes an interrupted call again, for what is left of its timeout. */
static long make_again(struct call call, uint64_t began)
{
    struct timeout timeout = timeout_of(&call);
    long *argument = &call.args[timeout.argument];
    uint64_t elapsed = clock_since_stamp(began);
    struct timespec left;
    if (timeout.form == RECEIVE_OPTION || timeout.form == SEND_OPTION)
        return descriptor_timeout_resume(&call, timeout.form == SEND_OPTION, elapsed);
    if (timeout.form == MILLISECONDS && (int)*argument > 0) {
        *argument = (long)size_minus((size_t)(int)*argument, elapsed / MILLISECOND);
    } else if (timeout.form == TIMESPEC_WITH_REMAINDER && argument[1]) {
        left = *(const struct timespec *)argument[1];
        *argument = (long)&left;
    } else if (timeout.form >= TIMESPEC && *argument) {
        left = *(const struct timespec *)*argument;
        if ((uint64_t)left.tv_sec < UINT64_MAX / SECOND - 1)
            left = clock_timespec(
                size_minus((uint64_t)left.tv_sec * SECOND + (uint64_t)left.tv_nsec, elapsed));
        *argument = (long)&left;
    }
    return call_raw(&call);
}

/* The first member, so that a handler of calls can find the rest. */
struct restartable {
    struct call call;
    uint64_t began;
    struct signal_history history;
    long result;
};

/* Whether our signal came since the last look, and no handler of the program's ran. */
static bool only_we_interrupted(struct signal_history *history)
{
    struct signal_history before = *history;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *history = signal_history;
    return history->own_signals != before.own_signals &&
           history->program_handlers == before.program_handlers;
}

static long carry_on(const struct call *call)
{
    struct restartable state = *(const struct restartable *)call;
    while (only_we_interrupted(&state.history) && timeout_of(call).form != NOT_RESTARTED) {
        struct call rest;
        if (state.result == -EINTR) {
            state.result = make_again(*call, state.began);
            continue;
        }
        /* The rest goes one part at a time, so it may take several rounds. */
        for (long moved = 1; moved > 0 && transfer_remainder(call, state.result, &rest);) {
            moved = call_raw(&rest);
            state.result += moved > 0 ? moved : 0;
            bool interrupted = only_we_interrupted(&state.history);
            if (moved < transfer_length(&rest))
                moved = interrupted && (moved > 0 || moved == -EINTR);
        }
    }
    return state.result;
}

static long make_and_carry_on(const struct call *call)
{
    struct restartable state = *(const struct restartable *)call;
    state.result = call_raw(call);
    return carry_on(&state.call);
}

long restart_make_call(const struct call *call, uint64_t began)
{
    struct restartable state = {*call, began, signal_history, 0};
    return park_around(make_and_carry_on, &state.call, 0);
}

/* ---- Finding the call in a signal context. The kernel has replaced its number by the result. */

static bool is_syscall(const uint8_t *code)
{
    return code[0] == 0x0f && code[1] == 0x05;
}

/* mov from another register to eax or rax, ending at `end`. Unless it is `adjacent` to the call,
 * an argument may have taken the register's place since. */
static long number_from_register(const uint8_t *end, bool adjacent, const greg_t *registers)
{
    static const int by_encoding[16] = {-1,      -1,      REG_RDX, REG_RBX, -1,      REG_RBP,
                                        REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, -1,
                                        REG_R12, REG_R13, REG_R14, REG_R15};
    enum { ARGUMENT_ENCODINGS = 1 << 2 | 1 << 6 | 1 << 7 | 1 << 8 | 1 << 9 | 1 << 10 };
    bool extended = (end[-3] & 0xf4) == 0x44;
    int encoding = (end[-1] >> 3 & 7) | (extended ? 8 : 0);
    if (by_encoding[encoding] < 0 || (!adjacent && (ARGUMENT_ENCODINGS >> encoding & 1)))
        return -1;
    return (int)registers[by_encoding[encoding]];
}

/* The last thing put in eax before the instruction, or -1. */
static long number_before(const uint8_t *instruction, const greg_t *registers)
{
    for (const uint8_t *end = instruction; end > instruction - LOOK_BACK_BYTES; end--) {
        uint32_t immediate;
        memcpy(&immediate, end - 4, sizeof immediate);
        bool to_eax = end[-5] == 0xb8 && end[-6] != 0x41;
        bool to_rax = end[-7] == 0x48 && end[-6] == 0xc7 && end[-5] == 0xc0;
        if ((to_eax || to_rax) && immediate < 1024)
            return immediate;
        if (end[-2] == 0x31 && end[-1] == 0xc0 && end[-3] != 0x45)
            return SYS_read;
        if (end[-2] == 0x89 && (end[-1] & 0xc7) == 0xc0 && (end[-3] & 0xf1) != 0x41)
            return number_from_register(end, end == instruction, registers);
        /* Anything further back belongs to other code. */
        if (is_syscall(end - 2))
            break;
    }
    return -1;
}

/* `syscall` leaves its return address in rcx, which tells a call that has just ended. */
static bool find_call(const ucontext_t *context, struct call *call)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    const uint8_t *instruction = (const uint8_t *)registers[REG_RIP] - SYSCALL_BYTES;
    if (registers[REG_RCX] != registers[REG_RIP] ||
        range_has(image_range(), (uintptr_t)instruction) ||
        !sys_can_read(instruction - LOOK_BACK_BYTES - 8) || !sys_can_read(instruction - 6) ||
        !is_syscall(instruction))
        return false;
    *call = (struct call){number_before(instruction, registers),
                          {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                           registers[REG_R10], registers[REG_R8], registers[REG_R9]},
                          NULL};
    return timeout_of(call).form != NOT_RESTARTED;
}

static uintptr_t place_of(const ucontext_t *context)
{
    return (uintptr_t)(context->uc_mcontext.gregs[REG_RIP] ^ context->uc_mcontext.gregs[REG_RSP]);
}

void restart_note_program_handler(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_RCX] == registers[REG_RIP]) {
        last_program_interruption.place = place_of(context);
        last_program_interruption.stamp = clock_stamp();
    }
}

/* Where the start of the call is unknown, only a recent interruption at the same place counts. */
static bool program_interrupted_it(const ucontext_t *context, uint64_t began)
{
    uint64_t stamp = last_program_interruption.stamp;
    return last_program_interruption.place == place_of(context) && stamp > began &&
           clock_since_stamp(stamp) < SAME_INTERRUPTION_TIME;
}

/* The kernel has wound this call back to run again, which would start its timeout afresh. Makes it
 * look interrupted instead. */
static void cancel_rewind_of_terminal_read(greg_t *registers)
{
    if (registers[REG_RCX] == registers[REG_RIP] + SYSCALL_BYTES &&
        registers[REG_RAX] == SYS_read &&
        !range_has(image_range(), (uintptr_t)registers[REG_RIP]) &&
        number_before((const uint8_t *)registers[REG_RIP], registers) == SYS_read &&
        descriptor_timeout_of_terminal((int)registers[REG_RDI])) {
        registers[REG_RIP] += SYSCALL_BYTES;
        registers[REG_RAX] = -EINTR;
    }
}

void restart_interrupted(ucontext_t *context, struct signal_history before, uint64_t began)
{
    if (began && !program_interrupted_it(context, began))
        cancel_rewind_of_terminal_read(context->uc_mcontext.gregs);
    greg_t *result = &context->uc_mcontext.gregs[REG_RAX];
    struct restartable state = {
        .began = began ? began : clock_stamp(), .history = before, .result = *result};
    if ((*result != -EINTR && *result <= 0) || !find_call(context, &state.call) ||
        program_interrupted_it(context, began))
        return;
    struct call rest;
    if (*result > 0 && !transfer_remainder(&state.call, *result, &rest))
        return;
    uint64_t mask;
    memcpy(&mask, &context->uc_sigmask, sizeof mask);
    sys_restore_signals(mask);
    *result = park_around(carry_on, &state.call, 0);
}
