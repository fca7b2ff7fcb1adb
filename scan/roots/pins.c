#include "scan/roots/pins.h"

#include "heap/os/lock.h"
#include "heap/os/memory.h"
#include "heap/os/proc.h"
#include "heap/os/sys.h"
#include "heap/settings.h"
#include "scan/hash.h"
#include "scan/mark/filter.h"
#include "scan/roots/descriptors.h"

#include <mqueue.h>
#include <string.h>
#include <sys/msg.h>

enum { BUCKET_COUNT = 1 << 14, ALWAYS_TOLERATED = 1 << 16, TALLY_COUNT = 256 };

struct pin {
    uintptr_t pointer;
    uint64_t key;
    uint32_t next; /* in its bucket, as index + 1 */
    uint8_t holder;
    /* The kernel may be between taking a pointer off its queue and storing it in memory, so a pin
     * outlasts the first stop that finds it needless. */
    bool needless;
};

bool pins_wanted;

/* Held only with all signals blocked and by a thread that is not parked, so never during a stop. */
static struct lock lock;
static struct area storage = {.limit = 16 * GIB}; /* oldest first */
static size_t pin_count;
static size_t count_after_stop;
static uint32_t buckets[BUCKET_COUNT] BULKY;
static int aio_contexts;
static bool pin_lost;
static bool any_queued;

static struct pin *pins(void)
{
    return (struct pin *)storage.bytes;
}

static size_t hash(enum pin_holder holder, uint64_t key)
{
    return hash_to_bits(key + holder, 24);
}

static uint32_t *bucket_for(enum pin_holder holder, uint64_t name)
{
    return &buckets[hash(holder, name) % BUCKET_COUNT];
}

/* A pin in a queue is looked up by its pointer, and any other by its key. */
static void link_pin(size_t index)
{
    struct pin *pin = &pins()[index];
    if (pin->holder == PIN_SIGNAL)
        return;
    bool queued = pin->holder < PIN_TIMER;
    if (queued)
        store_relaxed(&any_queued, true);
    uint32_t *bucket = bucket_for(pin->holder, queued ? pin->pointer : pin->key);
    pin->next = *bucket;
    *bucket = (uint32_t)index + 1;
}

bool pins_add(enum pin_holder holder, uint64_t key, const void *bytes, size_t count)
{
    const uint8_t *cursor = bytes;
    const uint8_t *end = cursor + count;
    uintptr_t pointer = pins_wanted ? filter_next_pointer(&cursor, end) : 0;
    if (!pointer)
        return false;
    uint64_t mask = sys_block_signals();
    lock_acquire(&lock);
    for (; pointer && !pin_lost; pointer = filter_next_pointer(&cursor, end)) {
        pin_lost = !area_ensure(&storage, (pin_count + 1) * sizeof(struct pin));
        if (pin_lost)
            break;
        pins()[pin_count] = (struct pin){.pointer = pointer, .key = key, .holder = holder};
        link_pin(pin_count++);
    }
    lock_release(&lock);
    sys_restore_signals(mask);
    return true;
}

void pins_release(enum pin_holder holder, uint64_t key)
{
    if (!load_relaxed(&pin_count))
        return;
    uint64_t mask = sys_block_signals();
    lock_acquire(&lock);
    for (uint32_t *link = bucket_for(holder, key); *link;) {
        struct pin *pin = &pins()[*link - 1];
        if (pin->holder != holder || pin->key != key) {
            link = &pin->next;
            continue;
        }
        *link = pin->next;
        /* A signal that carries it may still be pending. */
        *pin = (struct pin){
            .pointer = pin->pointer, .holder = PIN_SIGNAL, .needless = holder == PIN_AIO};
    }
    lock_release(&lock);
    sys_restore_signals(mask);
}

bool pins_await_return(void)
{
    return load_relaxed(&any_queued);
}

/* Drops the oldest of the pins on this pointer. */
static void take_back(enum pin_holder holder, uintptr_t pointer)
{
    uint32_t *oldest = NULL;
    for (uint32_t *link = bucket_for(holder, pointer); *link; link = &pins()[*link - 1].next)
        if (pins()[*link - 1].holder == holder && pins()[*link - 1].pointer == pointer)
            oldest = link;
    if (!oldest)
        return;
    struct pin *pin = &pins()[*oldest - 1];
    *oldest = pin->next;
    *pin = (struct pin){.needless = true};
    while (pin_count && !pins()[pin_count - 1].pointer)
        pin_count--;
}

void pins_take_back(enum pin_holder holder, const void *bytes, size_t count)
{
    const uint8_t *cursor = bytes;
    const uint8_t *end = cursor + count;
    uint64_t mask = sys_block_signals();
    lock_acquire(&lock);
    for (uintptr_t pointer; (pointer = filter_next_pointer(&cursor, end));)
        take_back(holder, pointer);
    lock_release(&lock);
    sys_restore_signals(mask);
}

void pins_count_aio_context(int change)
{
    uint64_t mask = sys_block_signals();
    lock_acquire(&lock);
    aio_contexts += change;
    for (size_t at = 0; at < pin_count && !aio_contexts; at++)
        pins()[at].needless |= pins()[at].holder == PIN_AIO;
    lock_release(&lock);
    sys_restore_signals(mask);
}

bool pins_cover_aio(void)
{
    return load_relaxed(&aio_contexts) > 0;
}

bool pins_are_crowded(void)
{
    size_t tolerated = size_max(ALWAYS_TOLERATED, load_relaxed(&heap_usage.bytes) / 512);
    size_t count = load_relaxed(&pin_count);
    if (count <= tolerated + 2 * load_relaxed(&count_after_stop))
        return false;
    /* So that a collection that is skipped is not asked for again at once. */
    store_relaxed(&count_after_stop, count);
    return true;
}

/* Of one queue: how many pointers can still be in it, less those of newer pins. */
struct tally {
    uint64_t key;
    size_t room;
    uint8_t holder;
    bool valid;
};

struct backlogs {
    size_t socket_bytes;
    size_t signals;
};

/* Message queues have priorities, so any pointer may be left until they are empty. */
static size_t queue_room(const struct pin *pin, struct backlogs backlogs)
{
    struct mq_attr posix = {0};
    struct msqid_ds sysv = {0};
    switch (pin->holder) {
    case PIN_SOCKET:
        return backlogs.socket_bytes;
    case PIN_SIGNAL:
        return backlogs.signals;
    case PIN_POSIX_QUEUE:
        return sys(SYS_mq_getsetattr, pin->key, NULL, &posix) == -EPERM || posix.mq_curmsgs
                   ? SIZE_MAX
                   : 0;
    case PIN_SYSV_QUEUE:
        return sys(SYS_msgctl, pin->key, IPC_STAT, &sysv) == -EPERM || sysv.msg_qnum ? SIZE_MAX : 0;
    default:
        return SIZE_MAX;
    }
}

static bool a_thread_may_be_taking_a_signal(void)
{
    for (const struct thread *thread = threads; thread; thread = thread->next) {
        const struct system_call *call =
            thread->state == THREAD_HELD ? thread->position.call : NULL;
        if (call && call->number != SYS_futex)
            return true;
    }
    return false;
}

static void drop_needless(struct backlogs backlogs)
{
    bool signals_need_grace = a_thread_may_be_taking_a_signal();
    /* A tally that is displaced starts again, which only keeps more. */
    struct tally tallies[TALLY_COUNT] = {0};
    for (size_t at = pin_count; at-- > 0;) {
        struct pin *pin = &pins()[at];
        struct tally *tally = &tallies[hash(pin->holder, pin->key) % TALLY_COUNT];
        if (pin->needless) {
            pin->pointer = 0;
            continue;
        }
        if (!tally->valid || tally->key != pin->key || tally->holder != pin->holder)
            *tally = (struct tally){pin->key, queue_room(pin, backlogs), pin->holder, true};
        pin->needless = tally->room == 0;
        if (pin->needless && pin->holder == PIN_SIGNAL && !signals_need_grace)
            pin->pointer = 0;
        tally->room = size_minus(tally->room, pin->holder == PIN_SOCKET ? FILTER_POINTER_BYTES : 1);
    }
}

static void compact(void)
{
    size_t kept = 0;
    memset(buckets, 0, sizeof buckets);
    any_queued = false;
    for (size_t at = 0; at < pin_count; at++)
        if (pins()[at].pointer) {
            pins()[kept] = pins()[at];
            link_pin(kept++);
        }
    pin_count = count_after_stop = kept;
}

const char *pins_visit_kernel(const struct stopped_world *world, root_visitor *visit, void *context)
{
    (void)world;
    if (pin_lost)
        return "no memory was left to note a pointer that the kernel holds";
    if (mappings.has_kernel_aio && !pins_cover_aio())
        return "the program uses kernel AIO without going through libc";
    struct backlogs backlogs = {0};
    const char *failure =
        descriptors_visit(visit, context, pin_count ? &backlogs.socket_bytes : NULL);
    if (failure || !pin_count)
        return failure;
    backlogs.signals = proc_number_after(proc_open("thread-self/status"), "SigQ:", SIZE_MAX);
    drop_needless(backlogs);
    compact();
    for (size_t at = 0; at < pin_count; at++)
        roots_visit_word(pins()[at].pointer, visit, context);
    return NULL;
}

void pins_after_fork(void)
{
    lock = (struct lock){0};
    aio_contexts = 0;
    if (!pin_count)
        return;
    for (size_t at = 0; at < pin_count; at++)
        if (pins()[at].holder >= PIN_TIMER)
            pins()[at].pointer = 0;
    compact();
}
