#include "scan/roots/all_roots.h"

#include "scan/roots/declared.h"
#include "scan/roots/pins.h"
#include "scan/threads/thread.h"

struct pass {
    held_root_visitor *visit;
    enum holder_kind kind;
};

static void visit_root(const struct root *root, void *context)
{
    const struct pass *pass = context;
    struct holder holder = {.address = root->range.start, .kind = pass->kind};
    const struct thread *thread = root->mapping ? thread_with_stack_in(root->mapping->range) : NULL;
    if (thread)
        holder = (struct holder){root->range.start, thread->tid, HOLDER_STACK};
    pass->visit(root, holder);
}

const char *all_roots_visit(const struct stopped_world *world, held_root_visitor *visit)
{
    const char *failure =
        pins_visit_kernel(world, visit_root, &(struct pass){visit, HOLDER_KERNEL});
    if (!failure)
        failure = roots_visit_mappings(world, visit_root, &(struct pass){visit, HOLDER_MEMORY});
    if (!failure)
        failure = declared_roots_visit(world, visit_root, &(struct pass){visit, HOLDER_NONE});
    declared_roots_visit_soft(world, visit_root, &(struct pass){visit, HOLDER_NONE});
    roots_visit_threads(world, visit_root, &(struct pass){visit, HOLDER_REGISTER});
    return failure;
}
