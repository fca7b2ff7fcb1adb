/* Calls that take rights away. No helper may be alive during one, since it would keep the old
 * rights or make the call fail, and what could not be opened afterwards is opened before. */
#include "heap/os/proc.h"
#include "heap/os/sandbox.h"
#include "heap/os/sys.h"
#include "preload/calls/call.h"
#include "preload/hooks.h"
#include "preload/signals/ticker.h"
#include "preload/start.h"
#include "preload/threads.h"
#include "scan/copy/compaction.h"
#include "scan/gc.h"
#include "scan/roots/pages.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

static bool begin_confinement(void)
{
    int error = errno;
    bool ours = process_is_self() && threads_attach();
    if (ours)
        hooks_before_confinement();
    bool excluded = ours && gc_exclude();
    errno = error;
    return excluded;
}

long call_confine(const struct call *call)
{
    bool excluded = begin_confinement();
    bool changes_root = call->number == SYS_chroot || call->number == SYS_pivot_root ||
                        call->number == SYS_setns ||
                        (call->number == SYS_unshare && (call->args[0] & CLONE_NEWNS));
    if (excluded && changes_root)
        proc_keep();
    /* Only root can open pagemap once a process has changed its user. */
    if (excluded && !changes_root && call->number != SYS_unshare && call->number != SYS_setgroups)
        pages_keep_pagemap(true);
    long result = call_through(call);
    if (excluded)
        gc_admit();
    return result;
}

long call_seccomp(const struct call *call)
{
    bool by_prctl = call->number == SYS_prctl;
    int operation = (int)call->args[0];
    if (by_prctl && operation == PR_SET_DUMPABLE && !call->args[1])
        return call_confine(call);
    bool strict = by_prctl ? operation == PR_SET_SECCOMP && call->args[1] == SECCOMP_MODE_STRICT
                           : operation == SECCOMP_SET_MODE_STRICT;
    bool filter = by_prctl ? operation == PR_SET_SECCOMP && call->args[1] == SECCOMP_MODE_FILTER
                           : operation == SECCOMP_SET_MODE_FILTER;
    if (!strict && !(filter && call->args[2]))
        return call_through(call);

    bool excluded = begin_confinement();
    /* The filter may forbid what undoing an alias takes, or the return from a signal handler. */
    if (excluded) {
        compaction_disable();
        ticker_cancel();
        sandbox_prepare_for_filter();
    }
    long result = call_through(call);
    if ((int)result >= 0 && !vfork_depth && strict)
        sandbox_enter_strict_mode();
    else if ((int)result >= 0 && !vfork_depth)
        sandbox_add_filter((const struct sock_fprog *)call->args[2]);
    if (excluded)
        gc_admit();
    return result;
}
