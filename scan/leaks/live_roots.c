#include "scan/leaks/live_roots.h"

#include "heap/os/memory.h"
#include "heap/os/sys.h"
#include "scan/roots/declared.h"
#include "scan/roots/pins.h"

#include <signal.h>
#include <sys/mman.h>

enum { RED_ZONE_BYTES = 128 };

/* glibc's thread descriptor lies in the last page of the stack that it made. It starts with two
 * pointers to itself, and has a third once the thread is detached. The kernel clears its thread
 * id at exit, and joining makes that negative. */
enum { DESCRIPTOR_ALIGNMENT = 64, DESCRIPTOR_SELF_WORD = 2, DESCRIPTOR_TID_OFFSET = 0x2d0 };

extern void *__libc_stack_end;

/* For each mapping: the part from `start` up to `live_from` is dead. */
struct stack_use {
    uintptr_t live_from;
    int thread;
};

static struct area uses = {.limit = GIB};

struct pass {
    live_root_visitor *visit;
    enum holder_kind kind; /* of the roots that this pass wants */
};

static struct stack_use *use_of(const struct mapping *mapping)
{
    return (struct stack_use *)uses.bytes + (mapping - mappings.items);
}

static const uintptr_t *find_descriptor(const struct mapping *mapping)
{
    const struct mapping *guard = mapping > mappings.items ? mapping - 1 : NULL;
    if (!guard || guard->protection || guard->range.end != mapping->range.start ||
        mapping->backing != BACKING_NONE || !(mapping->protection & PROT_READ) ||
        range_has(ZONE, mapping->range.start))
        return NULL;
    for (uintptr_t at = mapping->range.end - PAGE_BYTES;
         at + DESCRIPTOR_TID_OFFSET < mapping->range.end; at += DESCRIPTOR_ALIGNMENT) {
        const uintptr_t *words = (const uintptr_t *)at;
        if (words[0] == at && words[DESCRIPTOR_SELF_WORD] == at)
            return words;
    }
    return NULL;
}

static void drop_if_ended(const struct mapping *mapping)
{
    const uintptr_t *descriptor = find_descriptor(mapping);
    int tid = descriptor ? *(const int *)((const char *)descriptor + DESCRIPTOR_TID_OFFSET) : 1;
    if (tid > 0)
        return;
    size_t self_pointers = 0;
    for (const uintptr_t *word = descriptor; (uintptr_t)word < mapping->range.end; word++)
        self_pointers += *word == (uintptr_t)descriptor;
    /* A thread that can still be joined holds its result. */
    bool joinable = tid == 0 && self_pointers == 2;
    use_of(mapping)->live_from = joinable ? (uintptr_t)descriptor : mapping->range.end;
}

/* A stack pointer elsewhere is on a coroutine's or a signal stack, amid other data. */
static void drop_below(uintptr_t sp, int thread)
{
    const struct mapping *mapping = mapping_at(sp);
    if (mapping &&
        (range_has(mapping->range, (uintptr_t)__libc_stack_end) || find_descriptor(mapping)))
        *use_of(mapping) = (struct stack_use){align_down(sp, sizeof sp), thread};
}

static uintptr_t lowest_live_address(const struct live_state *state)
{
    return state->interrupted
               ? (uintptr_t)state->interrupted->uc_mcontext.gregs[REG_RSP] - RED_ZONE_BYTES
               : state->sp;
}

static struct live_state state_of(const struct thread *thread)
{
    return (struct live_state){.interrupted = thread->position.interrupted,
                               .sp = thread->position.stack_pointer};
}

static void visit_root(const struct root *root, void *context)
{
    const struct pass *pass = context;
    struct stack_use use = root->mapping ? *use_of(root->mapping) : (struct stack_use){0};
    if (root->mapping && (pass->kind == HOLDER_STACK) != (use.thread != 0))
        return;
    struct range live = {size_max(root->range.start, use.live_from), root->range.end};
    if (!range_is_empty(live))
        pass->visit(
            (const uintptr_t *)((const char *)root->contents + live.start - root->range.start),
            range_bytes(live) / sizeof(uintptr_t),
            (struct holder){live.start, use.thread, pass->kind});
}

static void visit_vector_registers(const ucontext_t *context, struct holder holder,
                                   live_root_visitor *visit)
{
    const struct _libc_fpstate *state = context->uc_mcontext.fpregs;
    if (!state)
        return;
    visit((const uintptr_t *)state->_xmm, sizeof state->_xmm / (sizeof(uintptr_t)), holder);
    /* The upper halves were saved only if their bit says that they are in use. */
    const struct _fpx_sw_bytes *extension = (const struct _fpx_sw_bytes *)(state + 1) - 1;
    const struct _xstate *extended = (const struct _xstate *)state;
    if (extension->magic1 == FP_XSTATE_MAGIC1 && extension->xstate_size >= sizeof *extended &&
        (extended->xstate_hdr.xstate_bv & 4))
        visit((const uintptr_t *)&extended->ymmh, sizeof extended->ymmh / sizeof(uintptr_t),
              holder);
}

static void visit_registers(const struct live_state *state, const struct thread *thread, int tid,
                            live_root_visitor *visit)
{
    struct holder holder = {0, tid, HOLDER_REGISTER};
    visit(state->registers, CALLEE_SAVED_COUNT, holder);
    if (state->interrupted) {
        visit((const uintptr_t *)state->interrupted->uc_mcontext.gregs, REG_RSP, holder);
        visit_vector_registers(state->interrupted, holder, visit);
    }
    uintptr_t sp = align_down(lowest_live_address(state), sizeof sp);
    struct block stack;
    if (heap_has(sp) && block_find(sp, &stack))
        visit(&(uintptr_t){block_start(stack)}, 1, holder);
    if (thread && range_has(thread->own_signal_stack, sp))
        visit((const uintptr_t *)sp, (thread->own_signal_stack.end - sp) / sizeof sp, holder);
}

static bool is_held_other(const struct thread *thread)
{
    return thread != thread_self && thread->state == THREAD_HELD;
}

static void visit_threads(const struct live_state *caller, live_root_visitor *visit)
{
    visit_registers(caller, thread_self, (int)sys(SYS_gettid), visit);
    for (const struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->state == THREAD_GONE)
            continue;
        visit((uintptr_t[]){thread->start_argument, thread->program_signal_stack}, 2,
              (struct holder){0, thread->tid, HOLDER_KERNEL});
        if (is_held_other(thread)) {
            struct live_state state = state_of(thread);
            visit_registers(&state, thread, thread->tid, visit);
        }
    }
}

const char *live_roots_visit(const struct stopped_world *world, const struct live_state *caller,
                             live_root_visitor *visit)
{
    if (!area_ensure(&uses, mappings.count * sizeof(struct stack_use)))
        return "dustpan ran out of memory";
    for (const struct mapping *at = mappings.items; at < mappings.items + mappings.count; at++) {
        *use_of(at) = (struct stack_use){0};
        drop_if_ended(at);
    }
    drop_below(lowest_live_address(caller), (int)sys(SYS_gettid));
    for (const struct thread *thread = threads; thread; thread = thread->next) {
        struct live_state state = state_of(thread);
        if (is_held_other(thread))
            drop_below(lowest_live_address(&state), thread->tid);
    }
    const char *failure =
        roots_visit_mappings(world, visit_root, &(struct pass){visit, HOLDER_MEMORY});
    if (!failure)
        failure = declared_roots_visit(world, visit_root, &(struct pass){visit, HOLDER_NONE});
    declared_roots_visit_soft(world, visit_root, &(struct pass){visit, HOLDER_NONE});
    if (!failure)
        failure = roots_visit_mappings(world, visit_root, &(struct pass){visit, HOLDER_STACK});
    visit_threads(caller, visit);
    /* What cannot be read back from the kernel is lost to any leak checker. */
    pins_visit_kernel(world, visit_root, &(struct pass){visit, HOLDER_KERNEL});
    return failure;
}
