/* A library that keeps blocks in its data and TLS is loaded and unloaded while a thread churns. */
#include "tests/support/case.h"
#include <dlfcn.h>

int main(void)
{
    pthread_t churner = start_churn();
    for (int round = 0; churning(); round++) {
        void *library = load_plugin("holder.so", round % 2 ? RTLD_NOW : RTLD_LAZY | RTLD_GLOBAL);
        scrub();
        nap(round % 100 ? 0 : 100);
        expect(dlclose(library) == 0);
    }
    join(churner);
}
