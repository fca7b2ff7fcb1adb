#include "preload/sites/fallback.h"

#include "heap/os/clock.h"
#include "heap/os/image.h"
#include "heap/os/lock.h"
#include "heap/os/message.h"
#include "preload/options/options.h"
#include "preload/sites/stacks.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <fcntl.h>
#include <libunwind.h>
#include <sys/stat.h>

#define LIBRARY "libunwind.so.8"
#define QUOTED(name) #name
#define SYMBOL_OF(function) QUOTED(function)

/* libunwind takes the loader's lock, and that lock's holder may be waiting here, in malloc. */
#define PATIENCE (20 * MILLISECOND)

#define FUNCTIONS(each)                                                              \
    each(init_local, unw_init_local) each(step, unw_step) each(get_reg, unw_get_reg) \
        each(get_save_loc, unw_get_save_loc) each(get_accessors, unw_get_accessors)  \
            each(flush_cache, unw_flush_cache) each(address_space, unw_local_addr_space)

static struct {
#define DECLARE(field, function) __typeof__(&(function)) field;
    FUNCTIONS(DECLARE)
} unwind;

static bool loaded;

/* Keeps fork from copying libunwind's own locks while they are held. It guards the two below. */
static struct lock lock;
static bool locked_for_fork;
static unw_context_t context;
static unw_cursor_t cursor;

/* The kernel reads the new mask before it rejects the bad first argument. */
static bool is_readable(uintptr_t address)
{
    return sys(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* A program that uses libunwind itself shares this copy, and writes through it to throw. */
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)space, (void)argument;
    if (!address || !is_readable(address))
        return -UNW_EINVAL;
    if (write)
        *(unw_word_t *)address = *value;
    else
        *value = *(const unw_word_t *)address;
    return 0;
}

/* libunwind tests addresses by writing them to a pipe, which takes the two lowest descriptors and
 * corrupts whatever file the program later gives those numbers. Ours needs none. */
static void start_without_pipe(void)
{
    int ends[2];
    if (sys(SYS_pipe2, ends, O_CLOEXEC) < 0)
        return;
    sys(SYS_close, ends[0]);
    sys(SYS_close, ends[1]);
    unwind.get_accessors(*unwind.address_space)->access_mem = access_memory;
    unwind.init_local(&cursor, &context);
    for (size_t end = 0; end < 2; end++) {
        struct stat status = {0};
        if (sys(SYS_fstat, ends[end], &status) == 0 && S_ISFIFO(status.st_mode))
            sys(SYS_close, ends[end]);
    }
    unwind.get_accessors(*unwind.address_space)->access_mem = access_memory;
    store_release(&loaded, true);
}

void fallback_load(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    bool complete = library;
#define RESOLVE(field, function) \
    complete = complete && (unwind.field = dlsym(library, SYMBOL_OF(function)));
    FUNCTIONS(RESOLVE)
    if (complete)
        start_without_pipe();
    else
        message_print("stacks will end at code without unwind tables: %s", dlerror());
}

static uintptr_t read_register(unw_regnum_t number)
{
    unw_word_t value = 0;
    unwind.get_reg(&cursor, number, &value);
    return value;
}

static const uintptr_t *slot_of(int number)
{
    unw_save_loc_t place;
    if (unwind.get_save_loc(&cursor, number, &place) < 0 || place.type != UNW_SLT_MEMORY ||
        place.u.addr - (uintptr_t)&context < sizeof context || !is_readable(place.u.addr))
        return NULL;
    return (const uintptr_t *)place.u.addr;
}

static bool begin_at(struct position position)
{
    context = (unw_context_t){0};
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)position.address + 1;
    context.uc_mcontext.gregs[REG_RSP] = (greg_t)position.sp;
    context.uc_mcontext.gregs[REG_RBP] = (greg_t)position.bp;
    return unwind.init_local(&cursor, &context) == 0;
}

static enum step_result step_locked(struct position *position, struct step *step)
{
    if (!begin_at(*position) || unwind.step(&cursor) <= 0)
        return STEP_ENDED;
    /* After a frame pointer libunwind only guesses the stack pointer, but it is above this slot. */
    const uintptr_t *return_slot = slot_of(UNW_X86_64_RIP);
    if ((uintptr_t)return_slot < position->sp || *return_slot < PAGE_BYTES)
        return STEP_ENDED;
    step->return_slot = return_slot;
    step->return_word = *return_slot;
    step->bp_slot = slot_of(UNW_X86_64_RBP);
    *position = (struct position){step->return_word - 1, (uintptr_t)(return_slot + 1),
                                  read_register(UNW_X86_64_RBP)};
    return STEP_MADE;
}

enum step_result fallback_step(struct position *position, struct step *step)
{
    if (!load_acquire(&loaded))
        return STEP_ENDED;
    if (!lock_acquire_by(&lock, clock_now() + PATIENCE))
        return STEP_UNSURE;
    int program_errno = errno;
    enum step_result result = step_locked(position, step);
    errno = program_errno;
    lock_release(&lock);
    return result;
}

void fallback_forget_modules(void)
{
    if (load_acquire(&loaded))
        unwind.flush_cache(*unwind.address_space, 0, 0);
}

void fallback_before_fork(void)
{
    locked_for_fork = lock_acquire_by(&lock, clock_now() + PATIENCE);
}

void fallback_after_fork(bool in_child)
{
    if (locked_for_fork)
        lock_release(&lock);
    else if (in_child)
        loaded = false;
}

/* Compares as far as the tables go: beyond them both are libunwind's guess. */
static void compare_stacks(uint32_t site)
{
    bool interrupted = false;
    size_t depth = 0;
    for (bool more = true; more; more = unwind.step(&cursor) > 0) {
        uintptr_t address = read_register(UNW_REG_IP) - !interrupted;
        if (range_has(image_range(), address))
            continue;
        const struct frame *frame = site >= SITE_FIRST ? frame_get(stack_node(site).frame) : NULL;
        if (!frame || frame->address != address)
            message_abort("frame %zu of a stack is %p, but libunwind finds %p", depth,
                          (void *)(frame ? frame->address : 0), (void *)address);
        site = stack_node(site).caller;
        interrupted = frame->rule.signal_frame;
        if (++depth == options.depth || frame->rule.cfa.base == CFI_UNKNOWN)
            return;
    }
    if (site >= SITE_FIRST)
        message_abort("a stack goes on past frame %zu, where libunwind ends", depth);
}

void fallback_verify(const uintptr_t *frame, uint32_t site)
{
    if (!load_acquire(&loaded) || site < SITE_FIRST ||
        !lock_acquire_by(&lock, clock_now() + PATIENCE))
        return;
    CHECK(begin_at(position_above(frame)));
    compare_stacks(site);
    lock_release(&lock);
}
