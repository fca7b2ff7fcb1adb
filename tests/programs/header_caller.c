/* Uses every call of dustpan.h, in C89 that is also C++. Prints 1 if the library answered, and 0 if
 * it is absent. */
#include "preload/dustpan.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(truth) \
    if (!(truth))      \
    return __LINE__

int main(void)
{
    struct dustpan_stats stats;
    struct dustpan_ref weak;
    struct dustpan_ref soft;
    uintptr_t token = 0;
    int present;
    void *block = malloc(64);

    REQUIRE(!dlerror());
    REQUIRE(!dlopen("/no such library", RTLD_NOW));
    errno = EDOM;
    present = dustpan_keep(block);
    REQUIRE(dustpan_release(block) == present);
    REQUIRE(dustpan_set_pointer_free(block) == present);
    REQUIRE(dustpan_add_roots(block, 8) == present);
    REQUIRE(dustpan_remove_roots(block, 8) == present);
    REQUIRE(dustpan_watch(block, 7) == present);
    weak = dustpan_weak_ref(block);
    soft = dustpan_soft_ref(block);
    REQUIRE(dustpan_collect() == present);
    REQUIRE(dustpan_get_stats(&stats) == present);
    REQUIRE(!present || stats.major_collections == 1);
    REQUIRE(dustpan_ref_get(weak) == block && dustpan_ref_get(soft) == block);
    dustpan_ref_drop(&soft);
    REQUIRE(!dustpan_ref_get(soft) && !dustpan_poll(&token));
    REQUIRE(errno == EDOM && dlerror());
    free(block);
    /* The names that programs may look up themselves. */
    REQUIRE(!dlsym(NULL, "dustpan_library_collect") == !present);
    REQUIRE(!dlsym(NULL, "dustpan_library_get_stats") == !present);
    printf("%d\n", present);
    return 0;
}
