#include "heap/notices.h"

#include "heap/os/memory.h"

struct notice {
    uintptr_t token; /* 0 while it is vacant */
    uint32_t next;
};

/* The first is not used. */
static struct area storage = {.limit = 16 * GIB};
static uint32_t last_notice;
static uint32_t vacant;
static uint32_t oldest;
static uint32_t newest;

static struct notice *notice_at(uint32_t number)
{
    return (struct notice *)storage.bytes + number;
}

static void push(uint32_t *list, uint32_t number, uintptr_t token)
{
    *notice_at(number) = (struct notice){token, *list};
    *list = number;
}

static uint32_t pop(uint32_t *list)
{
    uint32_t number = *list;
    store_relaxed(list, notice_at(number)->next);
    return number;
}

bool notices_add(uint32_t *list, uintptr_t token)
{
    if (!vacant && !area_ensure(&storage, ((size_t)last_notice + 2) * sizeof(struct notice)))
        return false;
    push(list, vacant ? pop(&vacant) : ++last_notice, token);
    return true;
}

void notices_post(uint32_t *list)
{
    while (*list) {
        uint32_t number = pop(list);
        notice_at(number)->next = 0;
        store_relaxed(oldest ? &notice_at(newest)->next : &oldest, number);
        newest = number;
    }
}

void notices_cancel(uint32_t *list)
{
    while (*list)
        push(&vacant, pop(list), 0);
}

bool notices_take(uintptr_t *token)
{
    if (!oldest)
        return false;
    *token = notice_at(oldest)->token;
    push(&vacant, pop(&oldest), 0);
    return true;
}

bool notices_are_waiting(void)
{
    return load_relaxed(&oldest);
}

void notices_visit_tokens(void (*visit)(uintptr_t token, void *context), void *context)
{
    for (uint32_t number = last_notice; number; number--)
        if (notice_at(number)->token)
            visit(notice_at(number)->token, context);
}
