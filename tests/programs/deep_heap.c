/* Builds a structure that would overflow a fixed mark stack, and checks it after more churn. */
#include "tests/support/case.h"

struct node {
    struct node *next;
};

APART struct node *cons(struct node *next, size_t size)
{
    struct node *node = calloc(1, size);
    expect(node != NULL);
    node->next = next;
    return node;
}

/* Garbage of the nodes' own size would take the place of any that was lost. */
static void overwrite_the_lost(size_t size)
{
    for (int i = 0; i < 4000000; i++)
        keep(memset(cons(NULL, size), 0xdb, size));
    for (int round = 0; round < 4; round++)
        churn();
}

static void long_list(void)
{
    enum { NODES = 50000000 };
    struct node *head = NULL;
    for (int i = 0; i < NODES; i++)
        head = cons(head, sizeof *head);
    overwrite_the_lost(sizeof *head);
    int length = 0;
    for (; head; head = head->next)
        length++;
    expect(length == NODES);
}

/* Whichever side a marker follows first, the other piles up. */
static void comb(void)
{
    enum { TEETH = 3000000 };
    struct spine {
        struct node *left;
        struct spine *next;
        struct node *right;
    } *head = NULL;
    for (int i = 0; i < TEETH; i++) {
        struct spine *spine = malloc(sizeof *spine);
        expect(spine != NULL);
        *spine = (struct spine){cons(NULL, 24), head, cons(NULL, 24)};
        head = spine;
    }
    overwrite_the_lost(24);
    int length = 0;
    for (; head; head = head->next, length++)
        expect(head->left->next == NULL && head->right->next == NULL);
    expect(length == TEETH);
}

static void wide_table(void)
{
    enum { ENTRIES = 8000000 };
    struct node **table = calloc(ENTRIES, sizeof *table);
    expect(table != NULL);
    for (int i = 0; i < ENTRIES; i++)
        table[i] = cons(cons(NULL, 8), 8);
    overwrite_the_lost(8);
    for (int i = 0; i < ENTRIES; i++)
        expect(table[i]->next->next == NULL);
}

static const struct variant shapes[] = {ROW(long_list), ROW(comb), ROW(wide_table)};

int main(int argc, char **argv)
{
    CHOOSE(shapes, argv)->run();
}
