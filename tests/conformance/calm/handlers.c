/* Signal handlers run, move the only pointers about, or jump out, in threads that are blocked or
 * allocating while collections happen. */
#include "tests/support/case.h"

#include <poll.h>
#include <setjmp.h>
#include <sys/time.h>

/* The two homes are far apart, so that a scan can miss pointers that move while it runs. */
static void *in_data[BLOCKS], **in_mapping;
static int silent[2];
static _Atomic long moves;
static _Atomic bool ready, done;
static sigjmp_buf escape;

static void move_pointers(int signo)
{
    void **from = moves % 2 ? in_mapping : in_data, **to = moves % 2 ? in_data : in_mapping;
    for (int id = 0; id < BLOCKS; id++) {
        to[id] = from[id];
        from[id] = NULL;
    }
    moves++;
}

static void move_until_done(int signo)
{
    while (!done)
        move_pointers(signo);
}

static void move_and_sleep(int signo)
{
    poll(NULL, 0, 1);
    for (int i = 0; i < 1001; i++)
        move_pointers(signo);
}

static void jump_out(int signo)
{
    siglongjmp(escape, 1);
}

static void *block_in_poll(void *unused)
{
    if (sigsetjmp(escape, 1))
        move_until_done(0);
    for (ready = true; !done;)
        poll(&(struct pollfd){.fd = silent[0], .events = POLLIN}, 1, -1);
    return NULL;
}

static void *block_in_read(void *unused)
{
    ready = true;
    /* SA_RESTART is set. */
    expect(read(silent[0], &(char){0}, 1) == 0);
    return unused;
}

/* Unlike another thread, a timer goes on sending signals during a stop. */
static void start_alarms(bool repeatedly)
{
    struct itimerval times = {{0, repeatedly ? 100 : 0}, {0, 100}};
    expect(setitimer(ITIMER_REAL, &times, NULL) == 0);
}

static void signal_blocked_thread(void *(*block)(void *), void (*handler)(int), bool repeatedly)
{
    on_signal(SIGALRM, handler, SA_RESTART);
    pthread_t blocked = start(block, NULL);
    block_signal(SIGALRM);
    do
        nap(20);
    while (!ready);
    start_alarms(repeatedly);
    join(start_churn());
    expect(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
    done = true;
    close(silent[1]);
    join(blocked);
}

static void brief_in_poll(void)
{
    signal_blocked_thread(block_in_poll, move_pointers, true);
}

static void brief_in_read(void)
{
    signal_blocked_thread(block_in_read, move_pointers, true);
}

static void endless_in_read(void)
{
    signal_blocked_thread(block_in_read, move_until_done, false);
}

static void nested_wait(void)
{
    signal_blocked_thread(block_in_read, move_and_sleep, true);
}

static void jump_out_of_poll(void)
{
    signal_blocked_thread(block_in_poll, jump_out, false);
}

/* The kernel is given the handler directly, with the restorer that libc would pass. */
static void installed_by_syscall(void)
{
    uint64_t action[4];
    on_signal(SIGUSR2, SIG_IGN, SA_RESTART);
    expect(syscall(SYS_rt_sigaction, SIGUSR2, NULL, action, 8) == 0);
    action[0] = (uintptr_t)move_until_done;
    expect(syscall(SYS_rt_sigaction, SIGUSR2, action, NULL, 8) == 0);
    pthread_t blocked = start(block_in_read, NULL);
    nap(50);
    pthread_kill(blocked, SIGUSR2);
    join(start_churn());
    done = true;
    close(silent[1]);
    join(blocked);
}

static void timer_in_only_thread(void)
{
    on_signal(SIGALRM, move_pointers, SA_RESTART);
    start_alarms(true);
    churn();
    block_signal(SIGALRM);
}

/* No handler is involved: the thread keeps entering and leaving short waits. */
static void *move_between_waits(void *unused)
{
    while (churning()) {
        move_pointers(0);
        expect(usleep(moves % 50) == 0);
    }
    return unused;
}

static void short_waits(void)
{
    pthread_t churner = start_churn();
    join(start(move_between_waits, NULL));
    join(churner);
}

static const struct variant variants[] = {
    ROW(brief_in_poll),    ROW(brief_in_read),        ROW(endless_in_read),      ROW(nested_wait),
    ROW(jump_out_of_poll), ROW(installed_by_syscall), ROW(timer_in_only_thread), ROW(short_waits),
};

int main(int argc, char **argv)
{
    const struct variant *variant = CHOOSE(variants, argv);
    in_mapping = map(PAGE, MAP_PRIVATE);
    /* Makes the scan between the two homes a long one. */
    memset(map(8 * MB, MAP_PRIVATE), 1, 8 * MB);
    expect(pipe(silent) == 0);
    make_all(in_data, BLOCKS);
    variant->run();
    expect(moves > 0);
    check_all(moves % 2 ? in_mapping : in_data, BLOCKS);
}
