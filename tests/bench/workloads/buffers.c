/* Buffers that realloc grows by halves from 4 KiB to at most 1 MiB, filled as they grow. */
#include "tests/bench/workloads/workload.h"

#include <string.h>

enum { SLOTS = 16, BUFFERS = 20000, SMALLEST = 4096, DOUBLINGS = 8 };

struct buffer {
    unsigned char *bytes;
    size_t size;
};

static void buffer_grow(struct buffer *buffer, size_t size)
{
    buffer->bytes = or_exit(realloc(buffer->bytes, size));
    memset(buffer->bytes + buffer->size, (int)random_below(256), size - buffer->size);
    buffer->size = size;
}

int main(void)
{
    static struct buffer buffers[SLOTS];
    uint64_t checksum = 0;
    for (unsigned i = 0; i < BUFFERS; i++) {
        struct buffer *buffer = &buffers[random_below(SLOTS)];
        for (size_t offset = 0; offset < buffer->size; offset += SMALLEST)
            checksum += buffer->bytes[offset];
        free(buffer->bytes);
        *buffer = (struct buffer){0};

        size_t wanted = (size_t)SMALLEST << random_below(DOUBLINGS + 1);
        for (size_t size = SMALLEST; size < wanted; size += size / 2)
            buffer_grow(buffer, size);
        buffer_grow(buffer, wanted);
    }
    print_checksum(checksum);
    return 0;
}
