/* The only pointers are in anonymous mappings: a small one, and deep in a large untouched one. */
#include "tests/support/case.h"

int main(void)
{
    leak(128);
    void **small = map(PAGE, MAP_PRIVATE);
    /* Made without the C library's wrapper, as language runtimes do. */
    char *large = (char *)syscall(SYS_mmap, NULL, 64 * MB, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    expect(large != MAP_FAILED);
    void **deep = (void **)(large + 47 * MB);
    make_all(small, BLOCKS);
    make_all(deep, BLOCKS);
    churn();
    check_all(small, BLOCKS);
    check_all(deep, BLOCKS);
}
