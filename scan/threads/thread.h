/* The program's threads, as the collector knows them. */
#pragma once

#include "heap/local_heap.h"

#include <sys/ucontext.h>

/* A thread inside a wrapped blocking call is parked: its registers are on its stack and it moves
 * no pointer, so a stop need not disturb it.
 *
 *   RUNNING <-> PARKED      by the thread
 *   RUNNING  -> SIGNALLED   by the collector, which then sends STOP_SIGNAL
 *   SIGNALLED -> HELD       by the thread
 *   PARKED  <-> HELD        by the collector; a held thread that wants to run waits */
enum thread_state { THREAD_RUNNING, THREAD_PARKED, THREAD_SIGNALLED, THREAD_HELD, THREAD_GONE };

/* What a parked thread has asked of the kernel. */
struct system_call {
    long number;
    long args[6];
};

/* Where a thread that is not running stands. Stale while it runs. */
struct thread_position {
    /* Its callee-saved registers lie above this, unless `interrupted` is set. */
    uintptr_t stack_pointer;
    const ucontext_t *interrupted;  /* all its registers, if a signal stopped it */
    uint64_t parked_at;             /* clock_stamp(), for calls with a timeout; else 0 */
    const struct system_call *call; /* if it is parked */
};

/* Records are recycled but never unmapped. */
struct thread {
    uint32_t state;
    int tid; /* 0 until a thread that is being created runs */
    struct thread_position position;
    bool signal_in_flight;
    bool recalled; /* see thread_recall() */
    bool exiting;
    bool lends_tls; /* to a thread made by a bare clone, so `thread_self` may mean either */
    bool uses_own_signal_stack;
    bool splicing;
    int spliced[2]; /* the descriptors of that call */
    struct local_heap *heap;
    uintptr_t start_argument;       /* a root until the start routine has it */
    uintptr_t program_signal_stack; /* a root, since the kernel holds it */
    uintptr_t segment_base;         /* likewise, of gs */
    /* An address in its stack, if that is a mapping of its own which no coroutine is known to
     * share. */
    uintptr_t plain_stack;
    void *(*start_routine)(void *);
    struct range own_signal_stack; /* stays with the record */
    struct thread *next;
};

/* NULL in a thread that has no record yet. */
extern THREAD_LOCAL struct thread *thread_self;

/* The list is guarded by the lock, which a stop holds throughout. */
extern struct thread *threads;
extern struct lock threads_lock;

/* Adds a record. The caller holds the lock. NULL when out of memory. */
struct thread *thread_add(int tid);

/* Drops the records of threads that have ended, and vacates their heaps. Unless `thorough`, it
 * looks only if one has announced its end. The caller holds threads_lock and no lock of the heap.
 */
void threads_reap(bool thorough);

/* In the child of a fork, where all other threads are gone. */
void threads_forget_others(void);

bool thread_is_alive(int tid);

/* The calling thread has begun to end. */
void thread_note_exit(void);

/* A thread whose stack pointer was last seen in the range, or NULL. For a stop. */
const struct thread *thread_with_stack_in(struct range range);
