/* The moments in a process's life that reports and allocation sites need to hear of. Apart from
 * hooks_collected() and hooks_around_exec(), they are called with none of dustpan's locks held, and
 * never in a vfork child. */
#pragma once

#include "preload/report/protocol.h"
#include "scan/stats.h"

#include <signal.h>

/* From the library's constructor. Allocations may have come earlier. */
void hooks_start(void);

/* After each collection, with the world running and collector_lock held. */
void hooks_collected(const struct gc_event *event);

/* Whether hooks_finish() has work, so that fatal signals are worth catching. */
bool hooks_want_finish(void);

/* The process is about to end: by exit() after all destructors, by _exit() or quick_exit(), or by
 * `signal` if that is not 0. Returns the status to end with in place of the program's, or 0. */
unsigned hooks_finish(int signal);

/* Before set*id, chroot, unshare, setns or a seccomp filter take away the means to open files. */
void hooks_before_confinement(void);

/* Before exec, and again if it fails, with collections excluded. */
void hooks_around_exec(bool before);

/* Around fork. */
void hooks_before_fork(void);
void hooks_after_fork(bool in_child);

/* The request that another process queued with this signal, or 0 if it is none or has been taken
 * up. */
enum request_kind hooks_request_kind(const siginfo_t *info);

/* Answers one, in signal context. For REQUEST_COLLECT the caller has collected first. */
void hooks_request(const siginfo_t *request);
