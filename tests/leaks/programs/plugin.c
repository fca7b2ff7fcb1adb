/* Built twice, with another NAME and FRAME_BYTES, so that the same address means other code. */
#include "tests/leaks/programs/rows.h"

void entry(size_t bytes);

static NOINLINE void NAME(size_t bytes)
{
    char padding[FRAME_BYTES];
    USE(padding);
    USE(malloc(bytes));
}

void entry(size_t bytes)
{
    NAME(bytes);
    KEEP_FRAME();
}
