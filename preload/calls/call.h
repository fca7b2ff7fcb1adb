/* A call of the program's that dustpan has a hand in, whether it came by its libc function or by
 * syscall(). Both carry the kernel's arguments in the kernel's order, so one handler serves both.
 */
#pragma once

#include "preload/export.h"

struct call {
    long number; /* of the system call that it amounts to */
    long args[6];
    struct next *next; /* NULL if it came by syscall() */
};

/* Each returns what the libc function does. Only a `long` result has all its bits defined. */
typedef long call_handler(const struct call *call);

/* Just makes the call. */
call_handler call_through;

/* Makes the system call itself, and returns the kernel's result. */
long call_raw(const struct call *call);

/* Make the call with the thread parked. The second notes when a relative timeout began. */
call_handler call_blocking, call_timed;

/* kernel_pointers.c */
call_handler call_socket, call_send, call_receive, call_splice, call_queue_send, call_queue_receive,
    call_queue_notify, call_signal_value, call_timer, call_segment_base, call_aio;

/* A process that has made no socket has none that leads back to itself. */
extern bool process_has_sockets;

/* pages.c */
call_handler call_map, call_alter_pages, call_lock_all;

/* descriptors.c */
call_handler call_close, call_close_range;

/* confinement.c */
call_handler call_confine, call_seccomp;

/* exec.c */
call_handler call_exec;

/* fork.c */
call_handler call_fork;

/* signals/ */
call_handler call_sigaltstack, call_raw_sigaction, call_raw_sigprocmask;

/* Whether this thread is suspended in vfork, so that its child is the one running. */
extern THREAD_LOCAL int vfork_depth;
