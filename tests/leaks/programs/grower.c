/* Grows in the way that each line of input names, and answers "done". */
#include "tests/leaks/programs/rows.h"

#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>

struct link {
    struct link *next;
    void *payload;
};

static struct link *cache;
static struct link **mapped;
static void **volatile by_member;

static NOINLINE void *make_payload(void)
{
    return memset(malloc(1000), 1, 1000);
}

static NOINLINE void extend(struct link **list, size_t count)
{
    while (count--) {
        struct link *link = malloc(sizeof *link);
        *link = (struct link){*list, make_payload()};
        *list = link;
    }
}

/* As an intrusive list does, this one points to a member of each element. */
static NOINLINE void extend_by_member(size_t count)
{
    while (count--) {
        void **element = calloc(8, sizeof *element);
        element[5] = by_member;
        by_member = &element[5];
    }
}

static NOINLINE void drip(size_t count)
{
    while (count--)
        USE(make_payload());
}

static void *churn(void *unused)
{
    for (;;) {
        struct link *list = NULL;
        extend(&list, 100);
        for (struct link *next; list; list = next) {
            next = list->next;
            free(list->payload);
            free(list);
        }
    }
    return unused;
}

int main(void)
{
    struct link *on_stack = NULL;
    char word[16];
    size_t count = 0;
    pthread_t thread;
    mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (;;) {
        puts("done");
        fflush(stdout);
        /* No request may interrupt this. */
        REQUIRE(poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 60000) == 1);
        if (scanf("%15s %zu", word, &count) != 2)
            return 0;
        if (strcmp(word, "global") == 0)
            extend(&cache, count);
        else if (strcmp(word, "stack") == 0)
            extend(&on_stack, count);
        else if (strcmp(word, "mapping") == 0)
            extend(mapped, count);
        else if (strcmp(word, "member") == 0)
            extend_by_member(count);
        else if (strcmp(word, "lost") == 0)
            drip(count);
        else
            while (count--)
                pthread_create(&thread, NULL, churn, NULL);
        KEEP_FRAME();
    }
}
