#include "scan/roots/declared.h"

#include "heap/declarations.h"
#include "heap/notices.h"
#include "scan/roots/added.h"

/* Words are visited in batches, since each visit has a cost of its own. */
struct batch {
    root_visitor *visit;
    void *context;
    size_t count;
    _Alignas(16) uintptr_t words[128];
};

static void flush(struct batch *batch)
{
    if (batch->count % 2)
        batch->words[batch->count++] = 0;
    struct range range = {(uintptr_t)batch->words, (uintptr_t)(batch->words + batch->count)};
    if (batch->count)
        batch->visit(&(struct root){range, batch->words, NULL}, batch->context);
    batch->count = 0;
}

static void add_word(uintptr_t word, void *context)
{
    struct batch *batch = context;
    batch->words[batch->count++] = word;
    if (batch->count == COUNT_OF(batch->words))
        flush(batch);
}

const char *declared_roots_visit(const struct stopped_world *world, root_visitor *visit,
                                 void *context)
{
    struct batch batch = {visit, context};
    for (uint32_t number = 1; number <= declarations.last_record; number++) {
        const struct record *record = record_at(number);
        if (record->keeps || record->exempt)
            add_word(record->start, &batch);
    }
    notices_visit_tokens(add_word, &batch);
    flush(&batch);
    return added_roots_visit(world, visit, context);
}

void declared_roots_visit_soft(const struct stopped_world *world, root_visitor *visit,
                               void *context)
{
    (void)world;
    struct batch batch = {visit, context};
    for (uint32_t number = 1; number <= declarations.last_record; number++)
        if (record_at(number)->soft_references)
            add_word(record_at(number)->start, &batch);
    flush(&batch);
}
