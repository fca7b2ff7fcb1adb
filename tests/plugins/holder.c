/* Keeps guarded blocks in its data and TLS from loading to unloading. */
#include "tests/support/case.h"

enum { EACH = 7 };
static void *in_data[EACH];
static _Thread_local void *in_tls[EACH];

__attribute__((constructor)) static void load(void)
{
    expect(in_data[0] == NULL && in_tls[0] == NULL);
    make_all(in_data, EACH);
    make_all(in_tls, EACH);
}

__attribute__((destructor)) static void unload(void)
{
    check_all(in_data, EACH);
    check_all(in_tls, EACH);
}
