/* Allocates through whichever malloc the loader binds this library to. */
#include <stdlib.h>

__typeof__(malloc) plugin_malloc;
__typeof__(realloc) plugin_realloc;
__typeof__(free) plugin_free;

void *plugin_malloc(size_t size)
{
    return malloc(size);
}

void *plugin_realloc(void *block, size_t size)
{
    return realloc(block, size);
}

void plugin_free(void *block)
{
    free(block);
}
