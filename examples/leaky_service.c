/* A service that forgets to free part of every request, and draws its own memory use as it goes.
 *
 *   build/examples/leaky_service                        grows to about 400 MB
 *   build/dustpan run -- build/examples/leaky_service   stays flat
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { ROUNDS = 8, REQUESTS_PER_ROUND = 100000, BODY_BYTES = 500, MB_PER_MARK = 10 };

struct request {
    char *path;
    char *body;
};

/* The latest requests stay in use, so a collector has something to get wrong. */
static struct request *recent[256];

static struct request *request_read(unsigned number)
{
    struct request *request = malloc(sizeof *request);
    if (!request || asprintf(&request->path, "/orders/%u", number) < 0)
        err(1, "request %u", number);
    request->body = malloc(BODY_BYTES);
    if (!request->body)
        err(1, "request %u", number);
    memset(request->body, 'a' + (int)(number % 26), BODY_BYTES);
    return request;
}

static unsigned request_finish(struct request *request)
{
    unsigned digest = strlen(request->path) + request->body[BODY_BYTES - 1];
    free(request->path);
    free(request); /* The bug: nothing frees request->body. */
    return digest;
}

static void show_progress(unsigned served, unsigned checksum)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    long megabytes = usage.ru_maxrss / 1024;
    printf("%7u requests  checksum %08x  %4ld MB ", served, checksum, megabytes);
    for (long drawn = 0; drawn < megabytes; drawn += MB_PER_MARK)
        putchar('#');
    putchar('\n');
}

int main(void)
{
    unsigned checksum = 0;
    for (unsigned number = 1; number <= ROUNDS * REQUESTS_PER_ROUND; number++) {
        struct request **slot = &recent[number % (sizeof recent / sizeof recent[0])];
        if (*slot)
            checksum = checksum * 31 + request_finish(*slot);
        *slot = request_read(number);
        if (number % REQUESTS_PER_ROUND == 0)
            show_progress(number, checksum);
    }
}
