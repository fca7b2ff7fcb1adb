#include "heap/os/sandbox.h"
#include "heap/os/sys.h"
#include "tests/unit/support/unit.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

enum { RANDOM_STEPS = 24, SCRATCH_WORDS = 4, FILTER_COUNT = 300, CALLS_PER_FILTER = 40 };

struct program {
    struct sock_filter steps[128];
    unsigned short length;
};

static void emit(struct program *program, unsigned code, uint32_t k)
{
    program->steps[program->length++] = (struct sock_filter)BPF_STMT(code, k);
}

static void emit_jump(struct program *program, unsigned code, uint32_t k, size_t yes, size_t no)
{
    program->steps[program->length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | code, k, yes, no);
}

static void tell_sandbox(struct program *program)
{
    sandbox_prepare_for_filter();
    sandbox_add_filter(&(struct sock_fprog){program->length, program->steps});
}

/* Small values often, so that comparisons go both ways. */
static uint32_t random_operand(void)
{
    return (uint32_t)(random_below(2) ? random_below(4) : random_word());
}

static uint32_t random_argument_offset(void)
{
    return (uint32_t)(offsetof(struct seccomp_data, args) + 4 * random_below(12));
}

static void emit_random_step(struct program *program, size_t steps_left)
{
    static const unsigned operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR};
    static const unsigned comparisons[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    unsigned source = random_below(2) ? BPF_X : BPF_K;
    unsigned load = random_below(2) ? BPF_LD : BPF_LDX;
    size_t reach = size_min(steps_left + 1, 4);
    switch (random_below(14)) {
    case 0:
        return emit(program, BPF_LD | BPF_W | BPF_ABS, random_argument_offset());
    case 1:
        return emit(program, load | (random_below(2) ? BPF_IMM : BPF_LEN), random_operand());
    case 2:
        return emit(program, load | BPF_MEM, random_below(SCRATCH_WORDS));
    case 3:
        return emit(program, random_below(2) ? BPF_ST : BPF_STX, random_below(SCRATCH_WORDS));
    case 4:
        return emit(program, BPF_MISC | (random_below(2) ? BPF_TAX : BPF_TXA), 0);
    case 5:
        return emit(program, BPF_ALU | (random_below(2) ? BPF_LSH : BPF_RSH) | source,
                    random_below(32));
    case 6:
        return emit(program, BPF_ALU | (random_below(2) ? BPF_DIV : BPF_NEG), 1 + random_below(9));
    case 7:
        return emit_jump(program, BPF_JA, random_below(reach), 0, 0);
    case 8:
    case 9:
    case 10:
        return emit_jump(program, comparisons[random_below(COUNT_OF(comparisons))] | source,
                         random_operand(), random_below(reach), random_below(reach));
    default:
        return emit(program, BPF_ALU | operations[random_below(COUNT_OF(operations))] | source,
                    random_operand());
    }
}

/* Refuses getppid, or not, by one bit of a random function of its arguments. */
static struct program random_program(void)
{
    struct program program = {0};
    emit(&program, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    emit_jump(&program, BPF_JEQ, SYS_getppid, 1, 0);
    emit(&program, BPF_RET, SECCOMP_RET_ALLOW);
    for (unsigned word = 0; word < SCRATCH_WORDS; word++) {
        emit(&program, BPF_MISC | BPF_TAX, 0);
        emit(&program, BPF_LD | BPF_W | BPF_ABS, random_argument_offset());
        emit(&program, BPF_ST, word);
    }
    for (size_t left = RANDOM_STEPS; left-- > 0;)
        emit_random_step(&program, left);
    emit(&program, BPF_ALU | BPF_MUL, 0x9e3779b1);
    emit_jump(&program, BPF_JSET, 1u << 31, 0, 1);
    emit(&program, BPF_RET, SECCOMP_RET_ERRNO | EDOM);
    emit(&program, BPF_LD | BPF_IMM, SECCOMP_RET_ALLOW);
    emit(&program, BPF_RET | BPF_A, 0);
    return program;
}

static void compare_with_kernel(void *argument)
{
    struct program *program = argument;
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                           &(struct sock_fprog){program->length, program->steps}),
                     0);
    tell_sandbox(program);
    for (int call = 0; call < CALLS_PER_FILTER; call++) {
        long a[6];
        for (size_t at = 0; at < COUNT_OF(a); at++)
            a[at] = (long)((uint64_t)random_operand() << 32 | random_operand());
        bool allowed = sys_unchecked(SYS_getppid, a[0], a[1], a[2], a[3], a[4], a[5]) != -EDOM;
        assert_int_equal(sandbox_permits(SYS_getppid, a), allowed);
    }
}

TEST(sandbox_agrees_with_the_kernel_on_random_filters)
{
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) < 0 && errno != EFAULT)
        unit_skip("seccomp filters are not available");
    for (int round = 0; round < FILTER_COUNT; round++) {
        struct program program = random_program();
        assert_passes(compare_with_kernel, &program);
    }
}

static void answer_call(long number, uint32_t action)
{
    struct program program = {0};
    emit(&program, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    emit_jump(&program, BPF_JEQ, (uint32_t)number, 0, 1);
    emit(&program, BPF_RET, action);
    emit(&program, BPF_RET, SECCOMP_RET_ALLOW);
    tell_sandbox(&program);
}

TEST(sandbox_obeys_every_filter_of_a_stack)
{
    answer_call(SYS_getuid, SECCOMP_RET_KILL_PROCESS);
    answer_call(SYS_getgid, SECCOMP_RET_TRAP);
    answer_call(SYS_geteuid, SECCOMP_RET_KILL_THREAD);
    answer_call(SYS_getpid, SECCOMP_RET_LOG);
    assert_int_equal(sys(SYS_getuid), -EPERM);
    assert_int_equal(sys(SYS_getgid), -EPERM);
    assert_int_equal(sys(SYS_geteuid), -EPERM);
    assert_true(sys(SYS_getpid) > 0);
    sandbox_enter_strict_mode();
    assert_int_equal(sys(SYS_getpid), -EPERM);
    assert_true(sandbox_permits(SYS_write, (long[6]){0}));
}

/* The kernel ends such a filter with 0, which kills. */
TEST(sandbox_refuses_after_a_division_by_zero)
{
    struct program program = {0};
    emit(&program, BPF_ALU | BPF_DIV | BPF_X, 0);
    emit(&program, BPF_RET, SECCOMP_RET_ALLOW);
    tell_sandbox(&program);
    assert_false(sandbox_permits(SYS_getpid, (long[6]){0}));
}
