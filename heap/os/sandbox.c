#include "heap/os/sandbox.h"

#include "heap/os/memory.h"
#include "heap/os/proc.h"
#include "heap/os/sys.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <string.h>

enum { STOPS_BETWEEN_LOOKS = 16 };

struct filter {
    struct filter *next;
    size_t length;
    struct sock_filter steps[];
};

bool sandbox_active;

static struct filter *filters;
static size_t filter_count;
static bool strict;
static bool unseen_filter;
static bool clone_trusted;

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return a / b;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << b % 32;
    case BPF_RSH:
        return a >> b % 32;
    default:
        return -a;
    }
}

static bool compare(unsigned operation, uint32_t a, uint32_t b)
{
    return operation == BPF_JEQ   ? a == b
           : operation == BPF_JGT ? a > b
           : operation == BPF_JGE ? a >= b
                                  : (a & b) != 0;
}

static uint32_t load(struct sock_filter step, const struct seccomp_data *call,
                     const uint32_t *memory)
{
    uint32_t value = step.k;
    if (BPF_MODE(step.code) == BPF_ABS)
        memcpy(&value, (const char *)call + step.k, sizeof value);
    else if (BPF_MODE(step.code) == BPF_MEM)
        value = memory[step.k];
    else if (BPF_MODE(step.code) == BPF_LEN)
        value = sizeof *call;
    return value;
}

/* Classic BPF. The kernel has checked the program's bounds. */
static uint32_t run_filter(const struct filter *filter, const struct seccomp_data *call)
{
    uint32_t memory[BPF_MEMWORDS] = {0};
    uint32_t a = 0;
    uint32_t x = 0;
    for (size_t at = 0; at < filter->length; at++) {
        struct sock_filter step = filter->steps[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            a = load(step, call, memory);
            break;
        case BPF_LDX:
            x = load(step, call, memory);
            break;
        case BPF_ST:
        case BPF_STX:
            memory[step.k] = BPF_CLASS(step.code) == BPF_ST ? a : x;
            break;
        case BPF_ALU:
            if (BPF_OP(step.code) == BPF_DIV && !operand)
                return SECCOMP_RET_KILL_THREAD;
            a = calculate(BPF_OP(step.code), a, operand);
            break;
        case BPF_JMP:
            at += BPF_OP(step.code) == BPF_JA              ? step.k
                  : compare(BPF_OP(step.code), a, operand) ? step.jt
                                                           : step.jf;
            break;
        case BPF_MISC:
            a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x;
            break;
        default:
            return BPF_RVAL(step.code) == BPF_A ? a : step.k;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}

bool sandbox_permits(long number, const long arguments[6])
{
    if (load_relaxed(&strict))
        return number == SYS_read || number == SYS_write;
    if (load_relaxed(&unseen_filter) && (number == SYS_userfaultfd || number == SYS_mincore ||
                                         (number == SYS_clone && !clone_trusted)))
        return false;
    struct seccomp_data call = {.nr = (int)number,
                                .arch = AUDIT_ARCH_X86_64,
                                .instruction_pointer = (uintptr_t)sys_checked};
    memcpy(call.args, arguments, sizeof call.args);
    for (const struct filter *filter = load_acquire(&filters); filter; filter = filter->next) {
        uint32_t action = run_filter(filter, &call) & SECCOMP_RET_ACTION_FULL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return false;
    }
    return true;
}

bool sandbox_permits_handlers(void)
{
    return sandbox_permits(SYS_rt_sigreturn, (long[6]){0});
}

static struct filter *spare_filter;

void sandbox_prepare_for_filter(void)
{
    if (!spare_filter)
        spare_filter =
            memory_take(sizeof(struct filter) + BPF_MAXINSNS * sizeof(struct sock_filter));
}

void sandbox_add_filter(const struct sock_fprog *program)
{
    struct filter *filter = spare_filter;
    spare_filter = NULL;
    if (!filter) {
        sandbox_enter_strict_mode();
        return;
    }
    *filter = (struct filter){filters, program->len};
    memcpy(filter->steps, program->filter, program->len * sizeof *filter->steps);
    store_release(&filters, filter);
    filter_count++;
    store_release(&sandbox_active, true);
}

void sandbox_enter_strict_mode(void)
{
    store_relaxed(&strict, true);
    store_release(&sandbox_active, true);
}

void sandbox_look_for_unseen_filters(void)
{
    static unsigned stops;
    if (unseen_filter || stops++ % STOPS_BETWEEN_LOOKS)
        return;
    uint64_t count =
        proc_number_after(proc_open("thread-self/status"), "Seccomp_filters:", UINT64_MAX);
    if (count == UINT64_MAX)
        count = proc_number_after(proc_open("thread-self/status"), "Seccomp:", 0);
    if (count > filter_count) {
        store_relaxed(&unseen_filter, true);
        store_release(&sandbox_active, true);
    }
}

void sandbox_trust_clone(void)
{
    clone_trusted = true;
}
