#include "preload/leaks/holder.h"

#include "scan/roots/mappings.h"

static const char *mapping_name(uintptr_t address)
{
    extern void *__curbrk;
    const struct mapping *mapping = mapping_at(address);
    if (!mapping || mapping->backing == BACKING_FILE)
        return "a file";
    if (range_has(mapping->range, (uintptr_t)__curbrk - 1))
        return "the brk heap";
    return mapping->shared ? "shared memory" : "anonymous memory";
}

struct root_description holder_describe(struct holder holder)
{
    if (holder.kind == HOLDER_STACK)
        return (struct root_description){.kind = "stack"};
    if (holder.kind == HOLDER_REGISTER)
        return (struct root_description){.kind = "register"};
    if (holder.kind == HOLDER_KERNEL)
        return (struct root_description){.kind = "kernel"};
    const struct module *module = module_peek(holder.address);
    if (module)
        return (struct root_description){.kind = "global", .module = module};
    return (struct root_description){.kind = "mapping", .name = mapping_name(holder.address)};
}
