/* Odd but valid requests get glibc's answers. */
#include "tests/support/case.h"

#include <malloc.h>

static void check_odd_alignments(void)
{
    static volatile size_t odd = 48, none = 0, absurd = SIZE_MAX;
    /* memalign rounds up to a power of two. */
    expect((uintptr_t)fill(memalign(odd, 100), 100, 0) % 64 == 0);
    expect((uintptr_t)fill(memalign(none, 100), 100, 0) % 16 == 0);
    errno = 0;
    expect(memalign(absurd, 1) == NULL && errno == EINVAL);
    expect((uintptr_t)fill(aligned_alloc(256, 100), 100, 0) % 256 == 0);
    void *block = NULL;
    expect(posix_memalign(&block, PAGE, 0) == 0 && block && (uintptr_t)block % PAGE == 0);
    free(block);
    expect((block = valloc(0)) && (uintptr_t)block % PAGE == 0);
    free(block);
}

static void check_every_small_size(void)
{
    for (size_t size = 1; size <= 40000; size += 1 + size / 512) {
        char *block = malloc(size), *next = malloc(size);
        expect((uintptr_t)block % 16 == 0 && malloc_usable_size(block) >= size);
        fill(next, malloc_usable_size(next), 1);
        fill(block, malloc_usable_size(block), 0);
        verify(next, malloc_usable_size(next), 1);
        free(next);
    }
}

static void check_reports(void)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    expect(malloc_info(0, stream) == 0 && malloc_info(1, stream) != 0 && fclose(stream) == 0);
    expect(strncmp(text, "<malloc version=", 16) == 0 && strstr(text, "</malloc>"));
    malloc_stats();
}

int main(void)
{
    check_odd_alignments();
    check_every_small_size();
    check_reports();
    churn();
}
