/* Every way to ask for zero bytes gives a distinct block that can be grown and freed. */
#include "tests/support/case.h"
#include <malloc.h>

int main(void)
{
    void *blocks[] = {malloc(0),        malloc(0),       calloc(0, 8),        calloc(8, 0),
                      realloc(NULL, 0), memalign(64, 0), aligned_alloc(64, 0)};
    for (int i = 0; i < COUNT(blocks); i++) {
        expect(blocks[i] != NULL);
        for (int j = 0; j < i; j++)
            expect(blocks[i] != blocks[j]);
    }
    for (int i = 0; i < COUNT(blocks); i++)
        free(i % 2 ? blocks[i] : fill(realloc(blocks[i], 100), 100, i));
    free(NULL);
}
