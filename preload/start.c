#include "preload/start.h"

#include "heap/heap.h"
#include "heap/os/clock.h"
#include "heap/os/fpu.h"
#include "heap/os/image.h"
#include "heap/os/message.h"
#include "preload/api/allocate.h"
#include "preload/api/release.h"
#include "preload/calls/fork.h"
#include "preload/export.h"
#include "preload/hooks.h"
#include "preload/options/options.h"
#include "preload/signals/handlers.h"
#include "preload/signals/stacks.h"
#include "preload/signals/stop_signal.h"
#include "preload/sites/sampling.h"
#include "preload/threads.h"
#include "scan/assess/ledger.h"
#include "scan/gc.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_PAUSE_GOAL (5 * MILLISECOND)

extern void *__libc_stack_end;

static void configure_heap(void)
{
    bool leaks = options.mode == MODE_LEAKS;
    heap_settings.free_ignored = options.free == FREE_IGNORE || options.mode == MODE_ASSESS;
    heap_settings.clear_blocks = heap_settings.free_ignored || leaks || DUSTPAN_CHECKING;
    /* A stale pointer that is partly overwritten by a small field would be rewritten whole. */
    heap_settings.clear_blocks |= options.copy == COPY_RELOCATE;
    heap_settings.max_bytes = options.max_heap ? options.max_heap : SIZE_MAX;
    heap_settings.tenure_age = (uint8_t)options.tenure_age;
    heap_settings.note_bytes = sizeof(struct note);
    if (options.mode == MODE_ASSESS) {
        heap_settings.note_bytes += sizeof(struct history);
        heap_settings.judge = ledger_judge;
        /* Held garbage must not run the program out of memory. */
        heap_settings.max_bytes = SIZE_MAX;
        ledger_make_room(SITE_FIRST);
    } else {
        heap_settings.on_noted_reclaim = sites_reclaimed;
    }
    heap_start();
}

static void configure_collector(void)
{
    static const enum marking markings[] = {[COLLECTOR_AUTO] = MARKING_AUTO,
                                            [COLLECTOR_SERIAL] = MARKING_SERIAL,
                                            [COLLECTOR_PARALLEL] = MARKING_PARALLEL,
                                            [COLLECTOR_CONCURRENT] = MARKING_CONCURRENT};
    static const enum tracking trackings[] = {
        [TRACKING_AUTO] = TRACK_AUTO, [TRACKING_ON] = TRACK_ALWAYS, [TRACKING_OFF] = TRACK_NEVER};
    static const enum copying copyings[] = {
        [COPY_ALIAS] = COPYING_ALIAS, [COPY_RELOCATE] = COPYING_RELOCATE, [COPY_OFF] = COPYING_OFF};
    gc_settings = (struct gc_settings){
        .reclaim = options.mode != MODE_LEAKS,
        .assessing = options.mode == MODE_ASSESS,
        .min_heap_bytes = options.min_heap,
        .probation_bytes = options.probation,
        .young_bytes = options.young_size.bytes,
        .young_percent = options.young_size.percent,
        .marking = markings[options.collector],
        .tracking = trackings[options.tracking],
        .copying = options.mode == MODE_RUN ? copyings[options.copy] : COPYING_OFF,
        .copy_check = options.copy_check,
        .copy_stress = options.copy_stress,
        .pause_goal =
            options.pause_goal ? (uint64_t)(options.pause_goal * MILLISECOND) : DEFAULT_PAUSE_GOAL,
        .pause_goal_yields = !options.pause_goal,
        .time_goal = options.gc_time_goal / 100,
        .on_event = hooks_collected};
    gc_start();
}

/* Creating a thread allocates, so the first call comes while there is only one. */
void process_start(void)
{
    static bool started;
    if (likely(started))
        return;
    started = true;
    message_remember_stderr();
    clock_calibrate();
    uint32_t fpu = fpu_borrow();
    options_load();
    configure_heap();
    configure_collector();
    fpu_return(fpu);
    allocate_start();
    release_start();
    threads_start();
    stop_signal_start();
}

bool process_is_self(void)
{
    return world_lineage() != LINEAGE_SHARES_MEMORY;
}

int process_finish(int status, int signal)
{
    unsigned replacement = hooks_want_finish() && process_is_self() ? hooks_finish(signal) : 0;
    return replacement ? (int)replacement : status;
}

static _Noreturn void end_process(int status)
{
    NEXT(_exit)(status);
    __builtin_unreachable();
}

static void finish_at_exit(int status, void *unused)
{
    (void)unused;
    int final_status = process_finish(status, 0);
    if (final_status != status) {
        fflush(NULL);
        end_process(final_status);
    }
}

static void finish_at_quick_exit(void)
{
    int status = process_finish(0, 0);
    if (status)
        end_process(status);
}

EXPORT void _exit(int status)
{
    end_process(process_finish(status, 0));
}

EXPORT void _Exit(int status)
{
    end_process(process_finish(status, 0));
}

/* A definition ahead of ours takes every call. An undefined symbol that has an address is only the
 * stub of a program that is not position-independent. */
static void warn_if_bypassed(void)
{
    Dl_info first;
    const ElfW(Sym) *symbol = NULL;
    void *address = dlsym(RTLD_DEFAULT, "malloc");
    if (!range_has(image_range(), (uintptr_t)address) &&
        dladdr1(address, &first, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
        symbol->st_shndx != SHN_UNDEF)
        message_print("cannot act on this program: %s defines its own malloc", first.dli_fname);
}

__attribute__((constructor)) static void construct(void)
{
    int error = errno;
    if (threads_attach() && sys(SYS_gettid) == sys(SYS_getpid))
        thread_self->plain_stack = (uintptr_t)__libc_stack_end;
    struct next *clock = NEXT_RECORD(clock_gettime);
    next_resolve_all();
    if (clock->in_libc)
        clock_source = clock->address;
    fork_register_handlers();
    signal_stack_provide();
    stop_signal_install();
    warn_if_bypassed();
    if (options.mode == MODE_ASSESS)
        probes_start();
    hooks_start();
    if (hooks_want_finish()) {
        /* These come before the loader's own handler, and so run after all destructors. */
        on_exit(finish_at_exit, NULL);
        at_quick_exit(finish_at_quick_exit);
    }
    if (hooks_want_finish() || options.copy_check)
        handlers_catch_fatal_signals();
    errno = error;
}
