#include "scan/assess/study.h"
#include "scan/copy/pin_check.h"

static void accept_reference(uintptr_t *place) // NOLINT(readability-non-const-parameter)
{
    (void)place;
}

static bool judge_all(const struct stopped_world *world)
{
    if (!pin_check_begin(world))
        return false;
    FOR_EACH_SPAN(span)
        if (!pin_check_enrol(span))
            return false;
    if (pin_check_roots(world))
        return false;
    FOR_EACH_SPAN(span)
        pin_check_marked(span, accept_reference);
    return true;
}

void mobility_study(const struct stopped_world *world)
{
    if (judge_all(world))
        FOR_EACH_SPAN(span)
            for (size_t word = 0; word < span_word_count(span); word++)
                FOR_EACH_BIT(bit, span_word_live(span, word))
                    study.survivor_bytes[*pin_check_verdict(
                        (struct block){span, word * 64 + bit})] += span->slot_bytes;
    pin_check_release();
}
