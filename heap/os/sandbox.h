/* Seccomp. A filter may kill the process for a call that the program itself never makes, so
 * dustpan's own calls are first run past every filter that it saw being installed. Under one that
 * it did not see, it makes only calls that common sandboxes allow. */
#pragma once

#include "heap/os/base.h"

#include <linux/filter.h>

extern bool sandbox_active;

bool sandbox_permits(long number, const long arguments[6]);
/* Whether a signal handler could return. */
bool sandbox_permits_handlers(void);

/* Before the call that installs a filter, and after the kernel has accepted it. Callers are
 * serialised. */
void sandbox_prepare_for_filter(void);
void sandbox_add_filter(const struct sock_fprog *program);
void sandbox_enter_strict_mode(void);

/* Opens a file in /proc now and then, so it belongs in a stop. */
void sandbox_look_for_unseen_filters(void);

/* The user has asked for helper threads, so an unseen filter is trusted to allow them. */
void sandbox_trust_clone(void);
