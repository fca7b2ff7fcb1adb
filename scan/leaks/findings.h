/* What a leak check found, as plain data: the blocks are gone from view once the world restarts. */
#pragma once

#include "scan/leaks/note.h"
#include "scan/roots/holder.h"

enum leak_kind { LEAK_DIRECT, LEAK_INDIRECT, LEAK_POSSIBLE, LEAK_REACHABLE, LEAK_KIND_COUNT };

/* The blocks of one site and kind that hang from the same parent. */
struct finding {
    struct amount amount;
    uint32_t site;
    /* A finding's number, or 0. For an indirect leak it is the direct one that took it along; for
     * blocks that are not lost, if chains were asked for, the blocks that point to them. */
    uint32_t parent;
    struct holder holder; /* where a chain starts */
    uint32_t root_words;  /* how many words like `holder` there are */
    uintptr_t last_root_word;
    uint8_t kind;
    uint8_t depth; /* parents above it */
};

enum { CHAIN_LIMIT = 8 };

/* Findings are numbered from 1. They last until findings_clear(). */
uint32_t findings_count(void);
struct finding *finding_get(uint32_t number);
void findings_clear(void);

/* Finds or adds the finding. 0 when memory has run out. */
uint32_t finding_for(enum leak_kind kind, uint32_t site, uint32_t parent);

/* The same for a block that a root points to. Nearby words that hold blocks of one site
 * count as one root, as the entries of a table do. */
uint32_t finding_for_root(enum leak_kind kind, uint32_t site, struct holder holder);
/* The same for a block that the blocks of `parent` point to. A list or tree from one site is one
 * link of a chain, and so is all beyond the limit. */
uint32_t finding_in_chain(enum leak_kind kind, uint32_t site, uint32_t parent);

/* What holds a finding's blocks. */
struct chain {
    struct holder holder;
    uint32_t count;
    uint32_t through[CHAIN_LIMIT + 1]; /* sites, the nearest to the blocks first */
};

struct chain finding_chain(const struct finding *finding);
