/* The only pointers are in the data and bss of a library dlopen'ed after the heap is in use. */
#include "tests/support/case.h"
#include <dlfcn.h>

int main(void)
{
    leak(128);
    void *library = load_plugin("tables.so", RTLD_NOW);
    void **in_data = symbol(library, "in_data"), **in_bss = symbol(library, "in_bss");
    make_all(in_data, BLOCKS);
    make_all(in_bss + 15 * BLOCKS, BLOCKS);
    churn();
    check_all(in_data, BLOCKS);
    check_all(in_bss + 15 * BLOCKS, BLOCKS);
}
