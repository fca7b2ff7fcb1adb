/* realloc keeps the contents when growing and shrinking, and realloc(p, 0) frees and gives NULL. */
#include "tests/support/case.h"

int main(void)
{
    uint64_t random = 1;
    void *block = NULL;
    size_t size = 0;
    for (int step = 0; step < 2000; step++) {
        size_t wanted = 1 + next_random(&random) % ((size_t)2 << step % 22);
        block = realloc(block, wanted);
        expect(block && (uintptr_t)block % 16 == 0);
        verify(block, size < wanted ? size : wanted, step);
        fill(block, size = wanted, step + 1);
        if (step % 100 == 0)
            leak(8);
    }
    errno = 0;
    expect(realloc(block, 0) == NULL && errno == 0);
}
