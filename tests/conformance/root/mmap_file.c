/* The only pointers are in a paged-out shared file mapping that runs past the end of its file. */
#include "tests/support/case.h"

int main(void)
{
    int file = memfd_create("slots", 0);
    expect(file >= 0 && ftruncate(file, PAGE) == 0);
    void **slots = mmap(NULL, 16 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    expect(slots != MAP_FAILED && close(file) == 0);
    make_all(slots, BLOCKS);
    expect(madvise(slots, PAGE, MADV_DONTNEED) == 0);
    churn();
    check_all(slots, BLOCKS);
}
