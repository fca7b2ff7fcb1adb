/* calloc gives zeros in reused memory, leaves fresh pages untouched, and notices overflow. */
#include "tests/support/case.h"

int main(void)
{
    size_t before = status_bytes("VmRSS");
    char *vast = calloc(1024, MB);
    expect(vast && vast[512 * MB] == 0 && status_bytes("VmRSS") < before + 32 * MB);
    free(vast);

    static volatile size_t half = (size_t)1 << 32;
    void *kept = make(3);
    errno = 0;
    expect(calloc(half, half) == NULL && errno == ENOMEM);
    errno = 0;
    void *resized = reallocarray(kept, half + 1, half);
    expect(resized == NULL && errno == ENOMEM);

    uint64_t random = 1;
    for (int step = 0; step < 6000; step++) {
        size_t size = 1 + next_random(&random) % ((size_t)2 << step % 21);
        char *block = calloc(size, 1);
        expect(block && block[0] == 0 && memcmp(block, block + 1, size - 1) == 0);
        memset(block, 0xdb, size);
        if (step % 2)
            free(block);
    }
    check(kept, 3);
}
