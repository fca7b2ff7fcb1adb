/* Freed memory is reused or returned even though stale pointers to all of it remain. */
#include "tests/support/case.h"
#include <sys/resource.h>

int main(void)
{
    static void *stale[60000];
    for (int id = 0; id < COUNT(stale); id++) {
        stale[id] = make(id);
        keep(stale);
        free(stale[id]);
    }
    struct rusage usage;
    expect(getrusage(RUSAGE_SELF, &usage) == 0);
    if (usage.ru_maxrss > 256 << 10)
        fail("1 GB allocated and freed block by block took %ld MB", usage.ru_maxrss >> 10);
}
