/* A held block that is marked again may have been hidden, or hit by chance. Only a clean pointer to
 * its start counts, and only if that keeps happening at its site: each raises the site's suspicion,
 * and each probe lowers it a little. */
#include "heap/declarations.h"
#include "scan/assess/study.h"
#include "scan/mark/contents.h"
#include "scan/roots/all_roots.h"

enum { SUSPICION_PER_POINTER = 16, PROVEN_SUSPICION = 5 * SUSPICION_PER_POINTER };

static void suspect(struct block block, bool on_stack)
{
    struct site_record *record = ledger_site(note_of(block)->site);
    /* Stale pointers that a deep call left behind come into view together. */
    if (on_stack && record->reappeared_at == study.probes)
        return;
    size_t left = size_minus(record->suspicion, study.probes - record->reappeared_at);
    record->suspicion = (uint16_t)size_min(left + SUSPICION_PER_POINTER, PROVEN_SUSPICION);
    record->reappeared_at = study.probes;
    amount_add(&record->reappeared, (struct amount){note_requested(block), 1});
    if (record->suspicion == PROVEN_SUSPICION)
        ledger_add_evidence(record, EVIDENCE_REAPPEARED, SITE_NONE);
}

INLINE void weigh(const uint8_t *place, uintptr_t address, bool mangled, const void *on_stack)
{
    struct block block;
    if (mangled || (uintptr_t)place % sizeof address || *(const uintptr_t *)place != address ||
        !heap_has(address) || !block_find(address, &block) || !block_is_held(block) ||
        block_start(block) != address || history_of(block)->standing != STANDING_DEAD)
        return;
    history_of(block)->standing = STANDING_REAPPEARED;
    suspect(block, *(const bool *)on_stack);
}

static void weigh_root(const struct root *root, struct holder holder)
{
    filter_each_reference(root->contents, range_bytes(root->range), weigh,
                          &(bool){holder.kind != HOLDER_MEMORY});
}

/* Gives each held block the standing that the marks say, or, unless `settle`, just tells whether
 * any has newly reappeared. */
static bool review_held(bool settle)
{
    bool any = false;
    FOR_EACH_SPAN(span)
        for (size_t word = 0; span->held_count && word < span_word_count(span); word++) {
            uint64_t held = span->shared[word].held;
            uint64_t marked = span->bits[word].marked;
            FOR_EACH_BIT(bit, settle ? held : held & marked) {
                uint8_t *standing = &history_of((struct block){span, word * 64 + bit})->standing;
                any |= *standing == STANDING_DEAD;
                if (settle && *standing >= STANDING_DEAD && *standing != STANDING_PROVEN)
                    *standing = marked & slot_bit(bit) ? STANDING_REAPPEARED : STANDING_DEAD;
            }
        }
    return any;
}

void reappearance_study(const struct stopped_world *world)
{
    static bool ever_seen;
    if (review_held(false)) {
        ever_seen = true;
        all_roots_visit(world, weigh_root);
        FOR_EACH_SPAN(span)
            for (size_t word = 0; word < span_word_count(span); word++) {
                uint64_t slots = span_word_live(span, word) & ~span->shared[word].held &
                                 ~span_word_pointer_free(span, word);
                for (slots &= ~ledger_freed_among(span, word, slots); slots;) {
                    struct range run = span_take_run(span, word, &slots);
                    contents_each_reference(run.start, range_bytes(run), weigh, &(bool){false});
                }
            }
    }
    if (ever_seen)
        review_held(true);
}
