/* Arrays of 1 to 16 MiB of numbers, replaced at random. They hold no pointers, but malloc is not
 * told so. */
#include "tests/bench/workloads/workload.h"

enum { SLOTS = 16, ARRAYS = 500, NUMBERS_PER_MIB = (1 << 20) / sizeof(double), SAMPLE_STEP = 509 };

struct array {
    double *numbers;
    uint32_t count;
};

static struct array array_new(void)
{
    uint32_t count = NUMBERS_PER_MIB + random_below(15 * NUMBERS_PER_MIB);
    double *numbers = or_exit(malloc(count * sizeof *numbers));
    double scale = random_below(1000) / 997.0;
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = i * scale;
    return (struct array){numbers, count};
}

int main(void)
{
    static struct array arrays[SLOTS];
    uint64_t checksum = 0;
    for (unsigned i = 0; i < ARRAYS; i++) {
        struct array *array = &arrays[random_below(SLOTS)];
        for (uint32_t at = 0; at < array->count; at += SAMPLE_STEP)
            checksum += (uint64_t)array->numbers[at];
        free(array->numbers);
        *array = array_new();
    }
    print_checksum(checksum);
    return 0;
}
