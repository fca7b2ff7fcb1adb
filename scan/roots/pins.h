/* Pointers that were caught on their way to the kernel, because they cannot be read back. Each is
 * a root until the kernel is done with it. All calls are safe in a signal handler. */
#pragma once

#include "scan/roots/roots.h"

enum pin_holder {
    /* Queues. A pin goes when it is taken back, or once the queue is too short to hold it. */
    PIN_SOCKET,      /* key: inode */
    PIN_SIGNAL,      /* key: signal and target */
    PIN_POSIX_QUEUE, /* key: descriptor */
    PIN_SYSV_QUEUE,  /* key: identifier */
    /* These last until pins_release(). */
    PIN_TIMER,        /* key: timer_t */
    PIN_QUEUE_NOTICE, /* key: descriptor */
    PIN_AIO,          /* key: address of the iocb */
};

/* Off while nothing is ever reclaimed. */
extern bool pins_wanted;

/* Pins whatever in these bytes may be a pointer into the heap, at any alignment, and tells
 * whether there was any. */
bool pins_add(enum pin_holder holder, uint64_t key, const void *bytes, size_t count);
void pins_release(enum pin_holder holder, uint64_t key);

/* Whether a socket or message queue may hold a pinned pointer. */
bool pins_await_return(void);
/* These bytes have come out of such a queue. */
void pins_take_back(enum pin_holder holder, const void *bytes, size_t count);

/* Kernel AIO contexts that were seen to be created, and so have their pointers pinned. */
void pins_count_aio_context(int change);
bool pins_cover_aio(void);

/* Only a collection drops pins, so one is due when they pile up. */
bool pins_are_crowded(void);

/* Visits all pointers that the kernel holds, pinned or read back. Returns NULL, or the reason why
 * some may have been missed. */
const char *pins_visit_kernel(const struct stopped_world *world, root_visitor *visit,
                              void *context);

/* In the child of a fork, which inherits no timer, pending signal or AIO context. */
void pins_after_fork(void);
