/* Page-aligned heap blocks that hold the only pointers keep the protection the program gave them.
 */
#include "tests/support/case.h"

enum { TABLES = 32, EACH = 18 };

/* Whether the kernel can copy a byte out of, or into, the page. Its last byte is spare. */
static int readable(char *page, int *channel)
{
    char byte;
    return write(channel[1], page + PAGE - 1, 1) == 1 && read(channel[0], &byte, 1) == 1;
}

static int writable(char *page, int zero)
{
    return read(zero, page + PAGE - 1, 1) == 1;
}

int main(void)
{
    void *tables[TABLES];
    int channel[2], zero = open("/dev/zero", O_RDONLY);
    expect(zero >= 0 && pipe(channel) == 0);
    for (int i = 0; i < TABLES; i++) {
        expect(posix_memalign(&tables[i], PAGE, PAGE) == 0);
        make_all(tables[i], EACH);
        expect(mprotect(tables[i], PAGE, i % 2 ? PROT_READ : PROT_NONE) == 0);
    }
    churn();
    for (int i = 0; i < TABLES; i++) {
        expect(readable(tables[i], channel) == i % 2 && !writable(tables[i], zero));
        expect(mprotect(tables[i], PAGE, PROT_READ | PROT_WRITE) == 0);
        check_all(tables[i], EACH);
        free(tables[i]);
    }
    leak(64);
}
