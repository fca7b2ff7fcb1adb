/* The only pointers are in state that the kernel keeps for a thread, or hands on to a child. */
#include "tests/support/case.h"

#include <asm/prctl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum { STACK_ID = 8, THREADS = 18 };

APART void install_stack(bool raw)
{
    stack_t stack = {.ss_sp = make(STACK_ID), .ss_size = size_of(STACK_ID)};
    expect((raw ? syscall(SYS_sigaltstack, &stack, NULL) : sigaltstack(&stack, NULL)) == 0);
}

static void *hold_alternate_stack(void *raw)
{
    stack_t stack;
    install_stack(raw);
    sit_out_churn();
    expect(sigaltstack(NULL, &stack) == 0);
    /* The top is spared, since a stop may have used it. */
    verify(stack.ss_sp, size_of(STACK_ID) / 2, STACK_ID);
    return NULL;
}

APART void set_segment_base(int id)
{
    expect(syscall(SYS_arch_prctl, ARCH_SET_GS, make(id)) == 0);
}

static void *hold_segment_base(void *id)
{
    void *base;
    set_segment_base((int)(intptr_t)id);
    sit_out_churn();
    expect(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0);
    check(base, (int)(intptr_t)id);
    return NULL;
}

static void in_threads(void *(*hold)(void *))
{
    pthread_t threads[THREADS];
    gather(THREADS + 1);
    for (intptr_t id = 0; id < THREADS; id++)
        threads[id] = start(hold, (void *)id);
    churn_while_others_sit();
    for (int id = 0; id < THREADS; id++)
        join(threads[id]);
}

static void alternate_stacks(void)
{
    in_threads(hold_alternate_stack);
}

static void segment_bases(void)
{
    in_threads(hold_segment_base);
}

static void own_alternate_stack(void)
{
    stack_t stack;
    install_stack(false);
    churn();
    expect(sigaltstack(NULL, &stack) == 0);
    verify(stack.ss_sp, size_of(STACK_ID) / 2, STACK_ID);
}

static void *install_and_end(void *unused)
{
    install_stack(false);
    return unused;
}

/* 280 MB of them. */
static void alternate_stacks_released(void)
{
    for (int round = 0; round < 2000; round++)
        join(start(install_and_end, NULL));
}

static int poller, queue[2];

APART void leave_with_kernel(int id)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = make(id)};
    void *block = make(id);
    expect(epoll_ctl(poller, EPOLL_CTL_ADD, eventfd(1, 0), &event) == 0);
    expect(write(queue[1], &block, sizeof block) == sizeof block);
}

static void handed_to_child(void (*change)(void))
{
    expect((poller = epoll_create1(0)) >= 0 && pipe(queue) == 0);
    for (int id = 0; id < BLOCKS; id++)
        leave_with_kernel(id);
    pid_t child = fork();
    if (child) {
        reap(child);
        return;
    }
    if (change)
        change();
    churn();
    for (int id = 0; id < BLOCKS; id++) {
        struct epoll_event event;
        void *block;
        expect(epoll_wait(poller, &event, 1, 0) == 1);
        expect(read(queue[0], &block, sizeof block) == sizeof block);
        check(event.data.ptr, id);
        check(block, id);
    }
}

static void inherited(void)
{
    handed_to_child(NULL);
}

static void enter_jail(void)
{
    enter_empty_root();
    become_nobody();
}

static void inherited_in_jail(void)
{
    handed_to_child(enter_jail);
}

static const struct variant variants[] = {
    ROW(alternate_stacks), ROW(own_alternate_stack), ROW(alternate_stacks_released),
    ROW(segment_bases),    ROW(inherited),           ROW(inherited_in_jail),
};

int main(int argc, char **argv)
{
    CHOOSE(variants, argv)->run();
}
