#include "scan/copy/pin_check.h"

#include "heap/alias.h"
#include "heap/declarations.h"
#include "heap/os/memory.h"
#include "heap/os/proc.h"
#include "heap/os/sys.h"
#include "heap/probation.h"
#include "scan/mark/contents.h"
#include "scan/roots/all_roots.h"
#include "scan/roots/pins.h"
#include "scan/settings.h"

#include <sys/socket.h>
#include <sys/uio.h>

/* A signal frame, with the widest vector registers. */
#define SIGNAL_FRAME_BYTES (4 * KIB)
enum { CALLEE_SAVED_BYTES = 6 * sizeof(uintptr_t), MOST_VECTORS = 1024, MOST_LEAD_BYTES = 64 };

struct copy_totals copy_totals;

/* By unit. An entry counts only if it was made in the present stop. */
struct unit_entry {
    uint32_t stop;
    uint8_t refusal;
    uintptr_t *verdicts;
};

static struct area units = {.limit = UNIT_LIMIT * sizeof(struct unit_entry)};
static struct area verdicts = {.limit = 64 * GIB};
static size_t verdict_count;
static uint32_t stop_number;
static enum refusal process_refusal;

static struct unit_entry *entry_of(const struct span *span)
{
    struct unit_entry *entry = (struct unit_entry *)units.bytes + (span - SPAN_TABLE);
    if (entry->stop != stop_number)
        *entry = (struct unit_entry){.stop = stop_number};
    return entry;
}

/* ---- Pages */

struct span_visit {
    void (*visit)(struct span *span, void *context);
    void *context;
};

static void visit_address(const void *address, struct span_visit visit)
{
    struct block block;
    if (heap_has((uintptr_t)address) && block_find((uintptr_t)address, &block))
        visit.visit(block.span, visit.context);
}

static bool is_readable(const void *start, size_t bytes)
{
    return bytes && sys_can_read(start) && sys_can_read((const char *)start + bytes - sizeof(long));
}

static void visit_vectors(const struct iovec *vectors, size_t count, struct span_visit visit)
{
    visit_address(vectors, visit);
    if (count <= MOST_VECTORS && is_readable(vectors, count * sizeof *vectors))
        for (size_t at = 0; at < count; at++)
            visit_address(vectors[at].iov_base, visit);
}

static void visit_message(const struct msghdr *message, struct span_visit visit)
{
    if (!is_readable(message, sizeof *message))
        return;
    visit_address(message->msg_name, visit);
    visit_address(message->msg_control, visit);
    visit_vectors(message->msg_iov, message->msg_iovlen, visit);
}

void pin_check_visit_call(const struct thread *thread, void (*visitor)(struct span *, void *),
                          void *context)
{
    struct span_visit visit = {visitor, context};
    const struct system_call *call = thread->position.call;
    if (!call)
        return;
    const long *args = call->args;
    for (size_t at = 0; at < COUNT_OF(call->args); at++)
        visit_address((void *)args[at], visit);
    if (call->number == SYS_readv || call->number == SYS_preadv2 || call->number == SYS_vmsplice ||
        call->number == SYS_writev || call->number == SYS_pwritev2)
        visit_vectors((struct iovec *)args[1], (unsigned)args[2], visit);
    if (call->number == SYS_recvmsg || call->number == SYS_sendmsg)
        visit_message((struct msghdr *)args[1], visit);
    if (call->number == SYS_recvmmsg || call->number == SYS_sendmmsg)
        for (size_t at = 0; at < size_min((unsigned)args[2], MOST_VECTORS); at++)
            visit_message(&((struct mmsghdr *)args[1])[at].msg_hdr, visit);
    /* struct futex_waitv is a value, an address and flags. */
    if (call->number == SYS_futex_waitv &&
        is_readable((void *)args[0], (uint8_t)args[1] * 3 * sizeof(long)))
        for (size_t at = 0; at < (uint8_t)args[1]; at++)
            visit_address(((void **)args[0])[3 * at + 1], visit);
}

static void refuse_span(struct span *span, void *refusal)
{
    entry_of(span)->refusal = (uint8_t)(uintptr_t)refusal;
}

static void check_thread(const struct thread *thread)
{
    const struct thread_position *position = &thread->position;
    bool waits = position->call &&
                 (position->call->number == SYS_futex || position->call->number == SYS_futex_waitv);
    pin_check_visit_call(thread, refuse_span,
                         (void *)(uintptr_t)(waits ? REFUSED_FUTEX : REFUSED_IN_IO));
    /* A thread that is held still runs a few instructions on its stack. */
    struct span_visit stack = {refuse_span, (void *)(uintptr_t)REFUSED_STACK};
    visit_address((void *)position->stack_pointer, stack);
    visit_address(position->interrupted, stack);
}

/* Pages that were locked or pinned other than by mlock could be any. */
static void check_status(const char *line, void *unused)
{
    (void)unused;
    if (strncmp(line, "VmPin:", 6) == 0 && !strstr(line, " 0 kB"))
        process_refusal = REFUSED_IN_IO;
}

bool pin_check_begin(const struct stopped_world *world)
{
    (void)world;
    stop_number++;
    verdict_count = 0;
    if (!area_ensure(&units,
                     range_bytes(heap_addresses()) / UNIT_BYTES * sizeof(struct unit_entry)))
        return false;
    process_refusal = heap_settings.all_locked ? REFUSED_LOCKED : NOT_REFUSED;
    if (pins_cover_aio() || mappings.has_kernel_aio || mappings.has_io_uring ||
        proc_each_line(proc_open("thread-self/status"), check_status, NULL) < 0)
        process_refusal = REFUSED_IN_IO;
    for (const struct thread *thread = threads; thread; thread = thread->next)
        if (thread->state == THREAD_HELD || thread == thread_self)
            check_thread(thread);
    return true;
}

enum refusal pin_check_pages(const struct span *span)
{
    if (span->altered)
        return span->altered & ALTERED_LOCK ? REFUSED_LOCKED : REFUSED_REPROTECTED;
    return process_refusal ? process_refusal : entry_of(span)->refusal;
}

/* ---- References */

bool pin_check_enrol(const struct span *span)
{
    enum refusal refusal = pin_check_pages(span);
    if (!span_may_be_copied(span))
        refusal = REFUSED_TOO_LARGE;
    else if (!refusal && span->notes && !gc_settings.assessing)
        refusal = REFUSED_SAMPLED;
    else if (!refusal && probation_spares_any())
        refusal = REFUSED_HIDDEN;
    if (!area_ensure(&verdicts, (verdict_count + span->slot_count) * sizeof(uintptr_t)))
        return false;
    uintptr_t *words = entry_of(span)->verdicts = (uintptr_t *)verdicts.bytes + verdict_count;
    for (size_t slot = 0; slot < span->slot_count; slot++)
        words[slot] = !refusal && block_has_declarations((struct block){(struct span *)span, slot})
                          ? REFUSED_DECLARED
                          : refusal;
    verdict_count += span->slot_count;
    return true;
}

uintptr_t *pin_check_verdict(struct block block)
{
    /* Spans for the copies may lie beyond the table. */
    if ((size_t)(block.span - SPAN_TABLE) >= units.mapped / sizeof(struct unit_entry))
        return NULL;
    uintptr_t *words = entry_of(block.span)->verdicts;
    return words ? words + block.slot : NULL;
}

static uintptr_t *verdict_at(uintptr_t address, struct block *block)
{
    return heap_has(address) && block_find(address, block) ? pin_check_verdict(*block) : NULL;
}

static void pin(uintptr_t address, enum refusal refusal)
{
    struct block block;
    for (uintptr_t at = address; at <= address + 8; at += 8) {
        uintptr_t *verdict = verdict_at(at, &block);
        if (verdict && !*verdict)
            *verdict = refusal;
    }
}

struct root_kind {
    const struct root *root;
    enum refusal refusal;
    struct range registers;
};

static void pin_for_root(const uint8_t *place, uintptr_t address, bool mangled, const void *context)
{
    (void)mangled;
    const struct root_kind *kind = context;
    uintptr_t at =
        kind->root->range.start + (uintptr_t)(place - (const uint8_t *)kind->root->contents);
    pin(address, range_has(kind->registers, at) ? REFUSED_REGISTER : kind->refusal);
}

static bool is_data_segment(const struct mapping *mapping)
{
    const struct mapping *file = mapping->backing == BACKING_NONE && mapping > mappings.items &&
                                         mapping[-1].range.end == mapping->range.start
                                     ? mapping - 1
                                     : mapping;
    return file->backing == BACKING_FILE && !file->shared;
}

static enum refusal refusal_for(const struct root *root, struct holder holder)
{
    if (holder.kind == HOLDER_NONE)
        return REFUSED_DECLARED;
    if (holder.kind != HOLDER_MEMORY)
        return holder.kind == HOLDER_KERNEL ? REFUSED_KERNEL : REFUSED_STACK;
    return root->mapping && is_data_segment(root->mapping) ? REFUSED_DATA_SEGMENT : REFUSED_MAPPING;
}

static void check_root(const struct root *root, struct holder holder)
{
    struct root_kind kind = {root, refusal_for(root, holder), {0}};
    for (const struct thread *thread = threads; thread; thread = thread->next) {
        const struct thread_position *position = &thread->position;
        uintptr_t frame =
            position->interrupted ? (uintptr_t)position->interrupted : position->stack_pointer;
        if (range_has(root->range, frame))
            kind.registers =
                position->interrupted
                    ? (struct range){frame, size_min(frame + SIGNAL_FRAME_BYTES,
                                                     size_max(position->stack_pointer,
                                                              frame + sizeof(ucontext_t)))}
                    : (struct range){frame, frame + CALLEE_SAVED_BYTES};
    }
    filter_each_reference(root->contents, range_bytes(root->range), pin_for_root, &kind);
}

const char *pin_check_roots(const struct stopped_world *world)
{
    return all_roots_visit(world, check_root);
}

/* Perl, for one, points a little before a block to save its first fields. Where that block begins a
 * span, the pointer can equal the start of a tiny block at the end of another. */
static bool may_lead_into_next_span(uintptr_t address)
{
    return address % UNIT_BYTES >= UNIT_BYTES - MOST_LEAD_BYTES;
}

static void judge_reference(const uint8_t *place, uintptr_t address, bool mangled,
                            const void *exact)
{
    struct block block;
    if (mangled || (uintptr_t)place % sizeof address)
        pin(address, mangled ? REFUSED_MANGLED : REFUSED_UNALIGNED);
    else if (*(const uintptr_t *)place != address)
        pin(address, REFUSED_TAGGED);
    else if (!verdict_at(address, &block) || block_start(block) != address ||
             may_lead_into_next_span(address))
        pin(address, address % sizeof address ? REFUSED_TAGGED : REFUSED_INTERIOR);
    else
        ((void (*)(uintptr_t *))exact)((uintptr_t *)place);
}

void pin_check_contents(struct range range, void (*exact)(uintptr_t *place))
{
    contents_each_reference(range.start, range_bytes(range), judge_reference, exact);
}

void pin_check_marked(const struct span *span, void (*exact)(uintptr_t *place))
{
    for (size_t word = 0; word < span_word_count(span); word++)
        for (uint64_t slots = span_word_live(span, word) & ~span_word_pointer_free(span, word);
             slots;)
            pin_check_contents(span_take_run(span, word, &slots), exact);
}

void pin_check_release(void)
{
    area_shrink(&verdicts, 0);
}
