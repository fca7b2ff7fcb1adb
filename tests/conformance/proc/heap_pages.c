/* The program treats pages inside its own blocks as it would any mapping. */
#include "tests/support/case.h"

#define SIZE (64 * PAGE)

static char *block;

static void guard_page(void)
{
    expect(mprotect(block + PAGE, PAGE, PROT_NONE) == 0);
}

static void discarded(void)
{
    expect(madvise(block + PAGE, PAGE, MADV_DONTNEED) == 0);
}

static void locked(void)
{
    expect(mlock(block, 2 * PAGE) == 0);
}

static void executable(void)
{
    expect(mprotect(block, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
}

static void mapped_over(void)
{
    int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED;
    expect(mmap(block + PAGE, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) == block + PAGE);
}

/* A leaked block may keep its guard page, but whoever gets that memory next must not. */
static void guarded_and_leaked(void)
{
    for (int i = 0; i < 200; i++) {
        char *stack = aligned_alloc(PAGE, (size_t)(1 + i % 40) * PAGE);
        expect(stack && mprotect(stack, PAGE, i % 2 ? PROT_NONE : PROT_READ) == 0);
    }
}

static const struct variant variants[] = {
    ROW(guard_page), ROW(discarded),   ROW(locked),
    ROW(executable), ROW(mapped_over), ROW(guarded_and_leaked),
};

int main(int argc, char **argv)
{
    const struct variant *variant = CHOOSE(variants, argv);
    expect((block = aligned_alloc(PAGE, SIZE)) != NULL);
    make_all((void **)block, BLOCKS);
    leak(32);
    variant->run();
    guard_through_churn((void **)(block + 2 * PAGE));
    check_all((void **)block, BLOCKS);
}
