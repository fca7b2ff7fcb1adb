/* Connected sockets for the cases that block on them, or send pointers through them. */
#pragma once

#include <sys/socket.h>

/* `family` is AF_UNIX, or AF_INET on loopback. Data written to ends[1] is read from ends[0]. */
void connect_ends(int family, int type, int ends[2]);
/* A listening unix socket with no backlog, under a name that the kernel picks. */
int open_listener(void);
int connect_to(int client, int listener);
/* Writes until the next write would block. */
void fill_to_brim(int fd);
