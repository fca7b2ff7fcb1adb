/* Pointers that the kernel holds behind descriptors, read back during a stop: the data of epoll
 * entries, the count of an eventfd, and whatever waits in a pipe. */
#pragma once

#include "scan/roots/roots.h"

/* Must come before memory is scanned: a parked reader moves pointers from the kernel to memory.
 * Also sums up how many bytes can be waiting in sockets, if `socket_backlog` is not NULL.
 * Returns NULL, or the reason why some pointer may have been missed. */
const char *descriptors_visit(root_visitor *visit, void *context, size_t *socket_backlog);

extern const char IO_URING_IN_USE[];
