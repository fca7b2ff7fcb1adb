#include "scan/threads/stop.h"

#include "heap/os/clock.h"
#include "heap/os/proc.h"
#include "heap/os/sandbox.h"
#include "heap/os/text.h"

/* Given up on after this long without any thread answering. */
#define PATIENCE (250 * MILLISECOND)
#define FIRST_CHECK (200 * MICROSECOND)
#define SPIN_TIME (20 * MICROSECOND)
/* In si_errno: tells our requests from those that other processes queue. */
#define STOP_MARK 0x64757374

static const char *const UNANSWERED = "a thread did not stop when asked";

bool (*stop_install_handler)(void);

static uint32_t resumptions;   /* held threads sleep on this */
static uint32_t awaited_count; /* the collector sleeps on this; it may briefly be wrong */
static bool leader_is_zombie;
static int leader_checked_for;

/* ---- The thread's side */

static void count_answer(void)
{
    if (__atomic_sub_fetch(&awaited_count, 1, __ATOMIC_ACQ_REL) == 0)
        futex_wake_all(&awaited_count);
}

static bool answer_recall(struct thread *thread)
{
    bool recalled = load_relaxed(&thread->recalled) &&
                    __atomic_exchange_n(&thread->recalled, false, __ATOMIC_ACQ_REL);
    if (recalled)
        count_answer();
    return recalled;
}

static bool answer(struct thread *thread, uint32_t new_state)
{
    if (!thread_change_state(thread, THREAD_SIGNALLED, new_state))
        return false;
    count_answer();
    return true;
}

void thread_unpark_slow(struct thread *thread)
{
    for (;;) {
        uint32_t seen = load_acquire(&resumptions);
        if (!thread_is_parked(thread) || thread_change_state(thread, THREAD_PARKED, THREAD_RUNNING))
            return;
        if (load_acquire(&thread->state) == THREAD_HELD)
            futex_wait(&resumptions, seen, FOREVER);
    }
}

/* The signal is on its way, and would cut the blocking call short: take it first. */
void thread_park_slow(struct thread *thread)
{
    for (;;) {
        uint64_t blocked = 0;
        sys(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
        if (thread_change_state(thread, THREAD_RUNNING, THREAD_PARKED) ||
            ((blocked & sys_signal_bit(STOP_SIGNAL)) && answer(thread, THREAD_HELD)))
            return;
        futex_wait(&thread->state, THREAD_SIGNALLED, FIRST_CHECK);
    }
}

/* For a record with the caller's number that `thread_self` does not name. */
static bool claim_record(struct thread *thread)
{
    if (!thread_self)
        thread_self = thread;
    else if (thread_self->tid == thread->tid)
        return false;
    else
        store_relaxed(&thread_self->lends_tls, true);
    return true;
}

bool stop_answer(const siginfo_t *info, const ucontext_t *context)
{
    if (info->si_code != SI_QUEUE || info->si_errno != STOP_MARK || info->si_pid != sys(SYS_getpid))
        return false;
    struct thread *thread = info->si_value.sival_ptr;
    store_relaxed(&thread->signal_in_flight, false);
    bool ours = thread == thread_self || (thread->tid == sys(SYS_gettid) && claim_record(thread));
    if (!ours) {
        /* The record's thread has ended, and its number has been reused. */
        answer(thread, THREAD_GONE);
    } else if (load_acquire(&thread->state) == THREAD_SIGNALLED) {
        struct thread_position before = thread->position;
        thread->position =
            (struct thread_position){(uintptr_t)context->uc_mcontext.gregs[REG_RSP], context, 0};
        if (answer(thread, THREAD_HELD))
            thread_unpark(thread);
        thread->position = before;
    } else {
        uint32_t seen = load_acquire(&resumptions);
        for (bool recalled = answer_recall(thread); recalled && load_acquire(&resumptions) == seen;)
            futex_wait(&resumptions, seen, FOREVER);
    }
    return true;
}

/* ---- The collector's side */

static void send_signal(struct thread *thread)
{
    int pid = (int)sys(SYS_getpid);
    siginfo_t info = {.si_signo = STOP_SIGNAL, .si_errno = STOP_MARK, .si_code = SI_QUEUE};
    info.si_pid = pid;
    info.si_value.sival_ptr = thread;
    store_relaxed(&thread->signal_in_flight, true);
    long result = sandbox_permits_handlers()
                      ? sys(SYS_rt_tgsigqueueinfo, pid, thread->tid, STOP_SIGNAL, &info)
                      : -EPERM;
    if (result < 0)
        store_relaxed(&thread->signal_in_flight, false);
    if (result == -ESRCH)
        answer(thread, THREAD_GONE);
}

/* False if the thread has yet to answer an earlier stop, so that waiting would be in vain. */
static bool request_stop(struct thread *thread)
{
    for (;;) {
        uint32_t state = load_acquire(&thread->state);
        if (state == THREAD_GONE || state == THREAD_HELD ||
            thread_change_state(thread, THREAD_PARKED, THREAD_HELD))
            return true;
        if (load_relaxed(&thread->signal_in_flight) && thread_is_alive(thread->tid))
            return false;
        if (thread_change_state(thread, THREAD_RUNNING, THREAD_SIGNALLED)) {
            add_relaxed(&awaited_count, 1);
            send_signal(thread);
            return true;
        }
    }
}

static void match_zombie(const char *line, void *zombie)
{
    if (text_after(line, "State:\tZ"))
        *(bool *)zombie = true;
}

/* A main thread that left by pthread_exit stays in the kernel's list, and never answers. */
static bool is_dead_leader(int tid, bool look)
{
    if (tid != sys(SYS_getpid))
        return false;
    if (leader_checked_for != tid)
        leader_is_zombie = false;
    leader_checked_for = tid;
    if (look && !leader_is_zombie)
        proc_each_line(proc_open("self/status"), match_zombie, &leader_is_zombie);
    return leader_is_zombie;
}

static void chase_stragglers(bool overdue)
{
    bool displaced = stop_install_handler();
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (load_acquire(&thread->state) != THREAD_SIGNALLED)
            continue;
        if (!thread_is_alive(thread->tid) ||
            is_dead_leader(thread->tid, overdue || load_relaxed(&thread->exiting)))
            answer(thread, THREAD_GONE);
        else if (displaced || !load_relaxed(&thread->signal_in_flight))
            send_signal(thread);
    }
}

static bool await_answers(void)
{
    uint64_t progress_at = clock_now();
    uint64_t nap = FIRST_CHECK;
    for (uint32_t awaited, before = 0; (awaited = load_acquire(&awaited_count)); before = awaited) {
        uint64_t now = clock_now();
        if (before && awaited != before)
            progress_at = now;
        if (now - progress_at > PATIENCE)
            return false;
        if (now - progress_at < SPIN_TIME)
            continue;
        futex_wait(&awaited_count, awaited, nap);
        if (load_acquire(&awaited_count) == awaited)
            chase_stragglers(now - progress_at > PATIENCE / 2);
        nap = size_min(2 * nap, PATIENCE / 16);
    }
    return true;
}

/* Gives a record to each thread of the kernel's list that lacks one. */
static void adopt_if_unknown(int tid, int directory, void *context)
{
    (void)directory;
    (void)context;
    if (tid == sys(SYS_gettid) || is_dead_leader(tid, false))
        return;
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (load_acquire(&thread->tid) == tid && load_acquire(&thread->state) != THREAD_GONE)
            return;
    thread_add(tid);
}

/* Asks all threads that have a record, and counts those that the kernel must then have. */
static long stop_known_threads(void)
{
    int self = (int)sys(SYS_gettid);
    bool handler_checked = false;
    bool hopeful = true;
    for (struct thread *thread = threads; thread && hopeful; thread = thread->next) {
        if (thread == thread_self || !load_acquire(&thread->tid))
            continue;
        if (thread->tid == self) {
            store_relaxed(&thread->state, THREAD_GONE);
            continue;
        }
        if (!handler_checked)
            stop_install_handler();
        handler_checked = true;
        hopeful = request_stop(thread);
    }
    if (!hopeful || !await_answers())
        return -1;
    long count = 1 + is_dead_leader((int)sys(SYS_getpid), false);
    for (struct thread *thread = threads; thread; thread = thread->next)
        count += load_acquire(&thread->state) == THREAD_HELD;
    return count;
}

const char *threads_stop(void)
{
    uint64_t deadline = clock_now() + 4 * PATIENCE;
    for (unsigned round = 0;; round++) {
        long expected = stop_known_threads();
        if (expected < 0)
            return UNANSWERED;
        /* The directory has a link for each thread, and two more. Counting takes no descriptor. */
        long links = proc_link_count("self/task");
        if (links - 2 == expected)
            return NULL;
        if (links < 0)
            return "/proc is out of reach";
        /* A thread that is being born or is dying settles by itself. */
        if (round > 0)
            futex_wait(&awaited_count, 0, FIRST_CHECK);
        if (round > 1 && proc_each_number("self/task", adopt_if_unknown, NULL) < 0)
            return "the threads cannot be listed";
        if (clock_now() > deadline)
            return UNANSWERED;
    }
}

void thread_recall(struct thread *thread)
{
    add_relaxed(&awaited_count, 1);
    store_release(&thread->recalled, true);
    send_signal(thread);
}

bool threads_await_recall(void)
{
    return await_answers();
}

void threads_resume(void)
{
    bool any = false;
    for (struct thread *thread = threads; thread; thread = thread->next) {
        answer(thread, THREAD_RUNNING);
        answer_recall(thread);
        any |= thread_change_state(thread, THREAD_HELD, THREAD_PARKED);
    }
    __atomic_add_fetch(&resumptions, 1, __ATOMIC_RELEASE);
    if (any)
        futex_wake_all(&resumptions);
}

void threads_forget_signals(void)
{
    uint64_t mask = sys_block_signals();
    lock_acquire(&threads_lock);
    for (struct thread *thread = threads; thread; thread = thread->next)
        store_relaxed(&thread->signal_in_flight, false);
    lock_release(&threads_lock);
    sys_restore_signals(mask);
}
