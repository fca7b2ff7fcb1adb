/* Allocation and churn work before constructors, in them, in TLS destructors and in destructors. */
#include "tests/support/case.h"

static void *earliest[BLOCKS], *constructed[BLOCKS], *handed_on[BLOCKS];
static pthread_key_t key;
static int passes;

static void before_all(void)
{
    make_all(earliest, BLOCKS);
}

__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = before_all;

__attribute__((constructor)) static void construct(void)
{
    make_all(constructed, BLOCKS);
    leak(128);
}

/* Asks to be run again, so that its later passes follow every other key's destructor. */
static void destroy_value(void *slots)
{
    make_all(handed_on, BLOCKS);
    leak(64);
    check_all(slots, BLOCKS);
    if (++passes < 4)
        pthread_setspecific(key, slots);
}

static void *body(void *unused)
{
    void **slots = malloc(BLOCKS * sizeof *slots);
    expect(slots && pthread_setspecific(key, slots) == 0);
    make_all(slots, BLOCKS);
    return unused;
}

__attribute__((destructor)) static void destruct(void)
{
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    leak(128);
    check_all(slots, BLOCKS);
    check_all(earliest, BLOCKS);
    check_all(constructed, BLOCKS);
    check_all(handed_on, BLOCKS);
}

int main(void)
{
    expect(pthread_key_create(&key, destroy_value) == 0);
    join(start(body, NULL));
    expect(passes == 4);
}
