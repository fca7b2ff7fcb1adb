/* The only pointers belong to threads of the less usual kinds, or to threads that have ended. */
#include "tests/support/case.h"

#include <dlfcn.h>
#include <sched.h>
#include <semaphore.h>
#include <threads.h>

enum { STACK = 256 << 10, FINISHED = 90 };

static void *return_block(void *id)
{
    if ((intptr_t)id % 2)
        pthread_exit(make((int)(intptr_t)id));
    return make((int)(intptr_t)id);
}

static void unjoined_results(void)
{
    pthread_t threads[FINISHED];
    for (intptr_t id = 0; id < FINISHED; id++)
        threads[id] = start_sized(return_block, (void *)id, STACK);
    nap(100);
    churn();
    for (int id = 0; id < FINISHED; id++)
        check(join(threads[id]), id);
}

APART pthread_t start_on(void *stack)
{
    pthread_attr_t attr;
    pthread_t thread;
    pthread_attr_init(&attr);
    expect(stack && pthread_attr_setstack(&attr, stack, STACK) == 0);
    expect(pthread_create(&thread, &attr, hold_on_stack, NULL) == 0);
    explicit_bzero(&attr, sizeof attr);
    return thread;
}

static void stack_in_heap(void)
{
    gather(2);
    pthread_t thread = start_on(aligned_alloc(PAGE, STACK));
    churn_while_others_sit();
    join(thread);
}

static int hold_as_c11(void *unused)
{
    return hold_on_stack(unused) != NULL;
}

/* thrd_create does not go through the exported pthread_create. */
static void c11(void)
{
    thrd_t thread;
    gather(2);
    expect(thrd_create(&thread, hold_as_c11, NULL) == thrd_success);
    churn_while_others_sit();
    expect(thrd_join(thread, NULL) == thrd_success);
}

static sem_t finished;

static void hold_for_timer(union sigval unused)
{
    hold_on_stack(NULL);
    sem_post(&finished);
}

/* The C library starts this thread itself, with every signal blocked. */
static void started_by_timer(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = hold_for_timer};
    gather(2);
    expect(sem_init(&finished, 0, 0) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    expect(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    churn_while_others_sit();
    expect(sem_wait(&finished) == 0);
}

static void *handed[BLOCKS];
static _Atomic enum { STARTING, HOLDING, RELEASED, RETURNED } stage;

/* Shares its creator's TLS, so it calls nothing. */
static int hold_without_libc(void *unused)
{
    void *volatile slots[BLOCKS];
    for (int id = 0; id < BLOCKS; id++)
        slots[id] = __atomic_exchange_n(&handed[id], NULL, __ATOMIC_RELAXED);
    for (stage = HOLDING; stage != RELEASED;)
        inline_syscall(SYS_sched_yield, 0, 0, 0, 0);
    for (int id = 0; id < BLOCKS; id++)
        handed[id] = slots[id];
    stage = RETURNED;
    return 0;
}

static void raw_clone(void)
{
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
    make_all(handed, BLOCKS);
    expect(clone(hold_without_libc, (char *)map(STACK, MAP_PRIVATE) + STACK, flags, NULL) > 0);
    while (stage != HOLDING)
        nap(1);
    churn();
    for (stage = RELEASED; stage != RETURNED;)
        nap(1);
    check_all(handed, BLOCKS);
}

static void *hold_in_plugin_tls(void *library)
{
    make_all(symbol(library, "in_tls"), BLOCKS);
    sit_out_churn();
    check_all(symbol(library, "in_tls"), BLOCKS);
    return NULL;
}

static void dynamic_tls(void)
{
    void *library = load_plugin("tables.so", RTLD_NOW);
    gather(2);
    pthread_t thread = start(hold_in_plugin_tls, library);
    make_all(symbol(library, "in_tls"), BLOCKS);
    churn_while_others_sit();
    check_all(symbol(library, "in_tls"), BLOCKS);
    join(thread);
}

APART void descend(int id)
{
    void *frame[1024] = {make(id)};
    keep(frame);
    if (id + 1 < BLOCKS)
        descend(id + 1);
    else
        churn();
    check(frame[0], id);
}

/* The main stack grows by megabytes after the first collections. */
static void deep_stack(void)
{
    leak(64);
    descend(0);
}

static void *leak_and_end(void *id)
{
    leak(1);
    return return_block(id);
}

static void ending_during_churn(void)
{
    pthread_t churner = start_churn(), threads[SIZE_KINDS];
    while (churning()) {
        for (intptr_t id = 0; id < SIZE_KINDS; id++)
            threads[id] = start_sized(id ? return_block : leak_and_end, (void *)id, STACK);
        for (int id = 0; id < SIZE_KINDS; id++)
            check(join(threads[id]), id);
    }
    join(churner);
}

static const struct variant variants[] = {
    ROW(unjoined_results), ROW(stack_in_heap), ROW(c11),        ROW(started_by_timer),
    ROW(raw_clone),        ROW(dynamic_tls),   ROW(deep_stack), ROW(ending_during_churn),
};

int main(int argc, char **argv)
{
    CHOOSE(variants, argv)->run();
}
