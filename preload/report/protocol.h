/* How the library and the command talk. docs/reports.md describes the report itself.
 *
 * The command binds a datagram socket in the abstract namespace, which neither chroot nor dropped
 * privileges put out of reach. A report comes as a run of datagrams. Anyone can list the socket's
 * name, so each datagram starts with a token that the name gives away only a part of. */
#pragma once

#include "heap/os/text.h"

#include <sys/socket.h>
#include <sys/un.h>

#define REPORT_SCHEMA 1

/* glibc's SIGSETXID, which programs can neither block nor handle. A request is queued with its
 * kind in si_errno and the token for the answer in si_value. */
#define REQUEST_SIGNAL 33
enum request_kind { REQUEST_STATS = 0x64700001, REQUEST_COLLECT, REQUEST_SNAPSHOT };

enum { DATAGRAM_FIRST = 1, DATAGRAM_LAST = 2 };

struct datagram {
    uint64_t token;
    uint64_t flags;
    char text[32 * KIB];
};

static inline socklen_t protocol_address(uint64_t token, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    struct text name = {address->sun_path + 1, sizeof address->sun_path - 1, 0};
    text_format(&name, "dustpan-%06lx", token & 0xffffff);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + name.length);
}

/* What became of a site's blocks. The first four are those of a leak check. */
enum site_kind {
    SITE_DIRECT,
    SITE_INDIRECT,
    SITE_POSSIBLE,
    SITE_REACHABLE,
    SITE_RECLAIMED,
    /* Each of these has a list of its own name in an assessment. */
    SITE_HIDDEN,
    SITE_RETAINED,
    SITE_WRITTEN_AFTER_FREE,
    SITE_FREED_TWICE,
    SITE_KIND_COUNT,
    SITE_FIRST_ASSESSED = SITE_HIDDEN,
};

/* Sets of kinds. */
#define KIND(kind) (1U << (kind))
#define LEAK_KINDS (KIND(SITE_FIRST_ASSESSED) - 1)

static const char *const site_kind_names[] = {"direct",    "indirect",           "possible",
                                              "reachable", "reclaimed",          "hidden",
                                              "retained",  "written_after_free", "freed_twice"};

/* Every process has some memory outside its heap. This much is a pool. */
#define LEAST_POOL_BYTES (16 * MIB)

/* From the mildest to the worst. */
enum verdict { VERDICT_SAFE, VERDICT_INCONCLUSIVE, VERDICT_UNSAFE, VERDICT_COUNT };
static const char *const verdict_names[] = {"safe", "inconclusive", "unsafe"};
