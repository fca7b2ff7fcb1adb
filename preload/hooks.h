/* The moments in a process's life that reports and allocation sites need to hear of. */
#pragma once

#include "scan/stats.h"

#include <signal.h>

/* From the library's constructor. Allocations may have come earlier. */
void hooks_start(void);

/* After each collection, with the world running, on the collector's stack. */
void hooks_collected(const struct gc_event *event);

/* The process is about to end: by exit() after all destructors, by _exit() or quick_exit(), or by
 * `signal` if that is not 0. Never called in a vfork child. */
void hooks_finish(int signal);

/* Before exec, which may fail and return. Never called in a vfork child. */
void hooks_before_exec(void);

/* Before set*id, chroot, unshare, setns or a seccomp filter take away the means to open files. */
void hooks_before_confinement(void);

/* Around fork, outside the heap's own locks. */
void hooks_before_fork(void);
void hooks_after_fork(bool in_child);

/* After dlclose may have unloaded code, and before it does. */
void hooks_before_dlclose(void);
void hooks_after_dlclose(void);

/* Another process queued STOP_SIGNAL with this siginfo. Runs in signal context, at a point where
 * the thread holds none of dustpan's locks. */
void hooks_request(const siginfo_t *request);
