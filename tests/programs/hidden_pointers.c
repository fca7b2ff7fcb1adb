/* Keeps blocks only through words that no collector can read. */
#include "tests/support/case.h"

#include <inttypes.h>

/* No size of leak() shares a class with SMALL. */
enum { SMALL = 400, LARGE = 200000 };
#define HIDDEN (6 * MB)

static union secret {
    uintptr_t word;
    char text[24];
} secrets[8 * HIDDEN / SMALL];

static char *origin;
/* Added to the id in each pattern. Restoring the old bytes would hide a write. */
static int version;

static void by_xor(union secret *secret, char **block)
{
    if (*block)
        secret->word = (uintptr_t)*block ^ 0xa5a5a5a5a5a5a5a5;
    else
        *block = (char *)(secret->word ^ 0xa5a5a5a5a5a5a5a5);
}

static void by_offset(union secret *secret, char **block)
{
    if (*block)
        secret->word = (uintptr_t)*block - (uintptr_t)origin;
    else
        *block = (char *)((uintptr_t)origin + secret->word);
}

static void by_text(union secret *secret, char **block)
{
    if (*block)
        snprintf(secret->text, sizeof secret->text, "%" PRIuPTR, (uintptr_t)*block);
    else
        *block = (char *)strtoull(secret->text, NULL, 10);
}

static const struct row {
    const char *name;
    /* Encodes *block, or decodes into it if it is NULL. */
    void (*code)(union secret *secret, char **block);
    size_t size;
    enum { NOTHING, FREE, REALLOC, WRITE } giveaway;
} * row, rows[] = {
             {"xor", by_xor, SMALL, NOTHING},
             {"offsets", by_offset, SMALL, NOTHING},
             {"text", by_text, SMALL, NOTHING},
             {"xor_tiny", by_xor, 64, NOTHING},
             {"xor_large", by_xor, LARGE, NOTHING},
             {"caught_by_free", by_xor, SMALL, FREE},
             {"caught_by_realloc", by_xor, SMALL, REALLOC},
             {"caught_by_write", by_xor, SMALL, WRITE},
};

APART void hide(int id, char *block)
{
    fill(block, row->size, id + version);
    row->code(&secrets[id], &block);
}

APART char *reveal(int id)
{
    char *block = NULL;
    row->code(&secrets[id], &block);
    return block;
}

/* Forces collections, and reuse of whatever they reclaim, without leaking a byte. */
APART void grow_and_shrink(void)
{
    static void *bulk[96 * MB / 64];
    int count = (int)(96 * MB / row->size);
    for (int i = 0; i < count; i++)
        bulk[i] = fill(malloc(row->size), row->size, -2);
    for (int i = 0; i < count; i++)
        free(bulk[i]);
    explicit_bzero(bulk, sizeof bulk);
}

APART void give_away(int count)
{
    version = row->giveaway == WRITE;
    for (int id = 0; id < count; id++) {
        char *block = reveal(id);
        verify(block, row->size, id);
        if (row->giveaway == WRITE) {
            hide(id, block);
        } else if (id == count / 2 && row->giveaway == REALLOC) {
            hide(id, realloc(block, row->size + 1));
        } else if (id == count / 2) {
            free(block);
            hide(id, malloc(row->size));
        }
    }
    scrub();
    leak(128);
}

int main(int argc, char **argv)
{
    row = CHOOSE(rows, argv);
    origin = malloc(1);
    int count = (int)(HIDDEN / row->size);
    for (int id = 0; id < count; id++)
        hide(id, malloc(row->size));
    scrub();
    grow_and_shrink();
    if (row->giveaway) {
        give_away(count);
        /* Far more than probation could hold. */
        for (; count < COUNT(secrets); count++)
            hide(count, malloc(row->size));
        churn();
    }
    grow_and_shrink();
    for (int id = 0; id < count; id++)
        verify(reveal(id), row->size, id + version);
}
