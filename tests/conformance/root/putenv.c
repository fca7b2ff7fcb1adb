/* The only pointers are in the environment, given to putenv. */
#include "tests/support/case.h"

enum { NAME = sizeof "V000=" - 1 };

/* The pattern has no zero byte, so it can be the value. */
APART void plant(int id)
{
    char *entry = malloc(size_of(id));
    expect(entry != NULL);
    snprintf(entry, size_of(id), "V%03d=", id);
    fill(entry + NAME, size_of(id) - NAME - 1, id);
    entry[size_of(id) - 1] = 0;
    expect(putenv(entry) == 0);
}

int main(void)
{
    for (int id = 0; id < BLOCKS; id++)
        plant(id);
    churn();
    for (int id = 0; id < BLOCKS; id++) {
        char name[16];
        snprintf(name, sizeof name, "V%03d", id);
        verify(getenv(name), size_of(id) - NAME - 1, id);
    }
}
