#include "scan/generations.h"

#include "heap/settings.h"
#include "heap/sweep.h"
#include "scan/mark/mark.h"
#include "scan/mark/verify.h"
#include "scan/tracking/cards.h"

bool generation_is_old(struct span *span)
{
    return span->age >= heap_settings.tenure_age;
}

static void count_generation(struct gc_event *event, struct span *span)
{
    size_t *total = generation_is_old(span) ? &event->old_bytes
                    : span->age             ? &event->survivor_bytes
                                            : &event->young_bytes;
    *total += span_bytes(span);
}

void generations_unmark_all(struct gc_event *event, bool heap_locked)
{
    verify_forget_scans();
    cards_clear();
    FOR_EACH_SPAN(span) {
        struct lock *lock = heap_locked ? NULL : span_lock(span);
        if (lock || heap_locked) {
            count_generation(event, span);
            mark_clear_span(span);
        }
        if (lock)
            lock_release(lock);
    }
}

size_t generations_unmark_young(struct gc_event *event)
{
    size_t bytes = 0;
    FOR_EACH_SPAN(span) {
        count_generation(event, span);
        if (!generation_is_old(span))
            bytes += mark_clear_span(span);
    }
    return bytes;
}
