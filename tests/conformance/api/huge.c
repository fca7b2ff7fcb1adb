/* Impossible sizes give ENOMEM from every allocating call, and a failed realloc keeps its block. */
#include "tests/support/case.h"
#include <malloc.h>

#define refused(call) \
    (errno = 0, !(call) && errno == ENOMEM ? (void)0 : fail("%s: no ENOMEM for %#zx", #call, size))

int main(void)
{
    static volatile size_t sizes[] = {SIZE_MAX,          SIZE_MAX - 15, SIZE_MAX - PAGE,
                                      PTRDIFF_MAX + 1ul, PTRDIFF_MAX,   (size_t)1 << 57};
    void *small = make(2), *large = make(8), *result;
    for (int i = 0; i < COUNT(sizes); i++) {
        size_t size = sizes[i];
        refused(malloc(size));
        refused(calloc(1, size));
        refused(realloc(small, size));
        refused(realloc(large, size));
        refused(memalign(MB, size));
        refused(aligned_alloc(64, size));
        refused(valloc(size));
        refused(pvalloc(size));
        expect(posix_memalign(&result, PAGE, size) == ENOMEM);
    }
    churn();
    check(small, 2);
    check(large, 8);
    /* More than 4 GB is fine where the kernel allows it, and must not be cut to 32 bits. */
    char *vast = malloc(4097 * MB);
    if (vast) {
        verify(fill(vast + 4096 * MB, MB, 0), MB, 0);
        free(vast);
    }
}
