/* Two buffers of many megabytes outgrow each other in turn, and keep their bytes and pointers. */
#include "tests/support/case.h"

int main(void)
{
    enum { HEAD = SIZE_KINDS * sizeof(void *) };
    char *buffers[2];
    size_t size = MB;
    for (int i = 0; i < COUNT(buffers); i++) {
        expect((buffers[i] = malloc(HEAD + size)) != NULL);
        fill(buffers[i] + HEAD, size, i);
    }
    for (size_t next = size + MB; next <= 16 * MB; size = next, next += MB + 123) {
        for (int i = 0; i < COUNT(buffers); i++) {
            make_all((void **)buffers[i], SIZE_KINDS);
            expect((buffers[i] = realloc(buffers[i], HEAD + next)) != NULL);
            scrub();
            leak(8);
            check_all((void **)buffers[i], SIZE_KINDS);
            verify(buffers[i] + HEAD, size, i);
            fill(buffers[i] + HEAD, next, i);
        }
    }
}
