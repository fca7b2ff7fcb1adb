/* The only pointers are inside the C library. */
#include "tests/support/case.h"

#include <search.h>

enum { STREAMS = 90 };

static ssize_t check_cookie(void *cookie, const char *text, size_t size)
{
    check(cookie, *(const int *)text);
    return (ssize_t)size;
}

/* Nothing but the list of open streams leads to a stream, its buffer and its cookie. */
APART void open_and_forget(int id)
{
    FILE *stream = fopencookie(make(id), "w", (cookie_io_functions_t){.write = check_cookie});
    expect(stream && setvbuf(stream, malloc(PAGE), _IOFBF, PAGE) == 0);
    expect(fwrite(&id, sizeof id, 1, stream) == 1);
}

static void streams(void)
{
    for (int id = 0; id < STREAMS; id++)
        open_and_forget(id);
    churn();
    expect(fflush(NULL) == 0);
}

static int by_address(const void *left, const void *right)
{
    return (left > right) - (left < right);
}

static int visited;

static void check_node(const void *node, VISIT visit, int depth)
{
    if (visit == postorder || visit == leaf) {
        verify(*(void *const *)node, 100, 0);
        visited++;
    }
}

/* tsearch keeps the colour of a node in the low bit of a pointer. */
static void search_tree(void)
{
    void *root = NULL;
    for (int id = 0; id < BLOCKS; id++)
        expect(tsearch(fill(malloc(100), 100, 0), &root, by_address) != NULL);
    churn();
    twalk(root, check_node);
    expect(visited == BLOCKS);
}

APART void begin_tokens(void)
{
    char *text = fill(malloc(PAGE), PAGE, 0);
    memcpy(text, "first  ", 8);
    text[7] = ' ';
    fill(text + 8, PAGE - 9, 1);
    text[PAGE - 1] = 0;
    expect(strtok(text, " ") == text);
}

static void tokens(void)
{
    begin_tokens();
    churn();
    verify(strtok(NULL, " "), PAGE - 9, 1);
}

static const struct variant variants[] = {ROW(streams), ROW(search_tree), ROW(tokens)};

int main(int argc, char **argv)
{
    CHOOSE(variants, argv)->run();
}
