/* A forking server with a slow leak that a check at exit cannot find: every session stays in a
 * table for ever, so it is never lost. examples/find_slow_leak.sh hunts it.
 *
 *   session_server serve SOCKET      prints the worker's pid, and serves until SIGTERM
 *   session_server visit SOCKET N    makes N requests */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { BUCKETS = 256, HISTORY_BYTES = 1000, REPLY_BYTES = 4096, PAGES = 100 };

struct session {
    struct session *next;
    char *history;
    unsigned id;
};

static struct session *sessions[BUCKETS];
static char *volatile page_cache[PAGES]; /* larger than the leak at first, but steady */
static pid_t worker;

static _Noreturn void die(const char *what)
{
    perror(what);
    exit(1);
}

static void *xcalloc(size_t bytes)
{
    void *block = calloc(1, bytes);
    if (!block)
        die("calloc");
    return block;
}

static NOINLINE struct session *open_session(unsigned id)
{
    struct session *session = xcalloc(sizeof *session);
    *session = (struct session){sessions[id % BUCKETS], NULL, id};
    sessions[id % BUCKETS] = session;
    return session;
}

static NOINLINE void record_history(struct session *session)
{
    session->history = xcalloc(HISTORY_BYTES);
    snprintf(session->history, HISTORY_BYTES, "visit %u", session->id);
}

static NOINLINE void handle_request(int client, unsigned id)
{
    struct session *session = open_session(id);
    record_history(session);
    char *page = xcalloc(REPLY_BYTES);
    send(client, page, (size_t)snprintf(page, REPLY_BYTES, "%s\n", session->history), MSG_NOSIGNAL);
    free(page_cache[id % PAGES]);
    page_cache[id % PAGES] = page;
    /* The bug: nothing ever closes the session. */
}

static void stop_worker(int signal_number)
{
    kill(worker, signal_number);
}

static int serve(const struct sockaddr_un *address)
{
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (const struct sockaddr *)address, sizeof *address) || listen(listener, 64))
        die(address->sun_path);
    if ((worker = fork()) < 0)
        die("fork");
    for (unsigned id = 0; worker == 0; id++) {
        int client = accept(listener, NULL, NULL);
        if (client < 0)
            die("accept");
        handle_request(client, id);
        close(client);
    }
    signal(SIGTERM, stop_worker);
    printf("%d\n", worker);
    fflush(stdout);
    waitpid(worker, NULL, 0);
    return unlink(address->sun_path) != 0;
}

static int visit(const struct sockaddr_un *address, int count)
{
    while (count-- > 0) {
        int server = socket(AF_UNIX, SOCK_STREAM, 0);
        if (connect(server, (const struct sockaddr *)address, sizeof *address))
            die(address->sun_path);
        for (char reply[64]; read(server, reply, sizeof reply) > 0;)
            continue;
        close(server);
    }
    return 0;
}

int main(int count, char **arguments)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (count >= 3)
        snprintf(address.sun_path, sizeof address.sun_path, "%s", arguments[2]);
    if (count == 3 && strcmp(arguments[1], "serve") == 0)
        return serve(&address);
    if (count == 4 && strcmp(arguments[1], "visit") == 0)
        return visit(&address, atoi(arguments[3]));
    fputs("usage: session_server serve SOCKET | visit SOCKET N\n", stderr);
    return 2;
}
