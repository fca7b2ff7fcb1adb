/* copy_sparse ROW [MB]: fills 150 MB with small blocks, frees 19 in 20 at random, goes on with
 * light work, and checks every byte. Prints its PSS after three seconds, or as soon as it is below
 * MB. */
#include "tests/support/case.h"

#include <poll.h>

#define FILL_BYTES (150 * MB)
enum { KEPT_ONE_IN = 20, MEASURE_MS = 3000, PATIENCE_MS = 30000, LOOK_MS = 250 };

static const struct shape {
    const char *name;
    size_t least, most;
    enum { SLEEPS, SPINS, BLOCKS_IN_READ } work;
    enum { AT_ONCE, BY_STRANGER, AFTER_OWNER_ENDS, IN_STAGES, THEN_FORKS, NEVER } freeing;
} shapes[] = {
    {"size_64", 64, 64, SLEEPS, AT_ONCE},
    {"size_16", 16, 16, SLEEPS, AT_ONCE},
    {"size_240", 240, 240, SLEEPS, AT_ONCE},
    {"size_1000", 1000, 1000, SLEEPS, AT_ONCE},
    {"size_4096", 4096, 4096, SLEEPS, AT_ONCE},
    {"mixed", 16, 512, SLEEPS, AT_ONCE},
    {"spins", 100, 100, SPINS, AT_ONCE},
    {"blocks", 100, 100, BLOCKS_IN_READ, AT_ONCE},
    {"stranger_frees", 100, 100, SLEEPS, BY_STRANGER},
    {"owner_has_ended", 100, 100, SLEEPS, AFTER_OWNER_ENDS},
    {"stages", 1000, 1000, SLEEPS, IN_STAGES},
    {"forks", 240, 240, SLEEPS, THEN_FORKS},
    {"steady", 100, 100, SLEEPS, NEVER},
};

static const struct shape *shape;
static int count;
static void **blocks;
static int requests[2];
static int answers[2];

static uint64_t hash(int id)
{
    uint64_t state = (uint64_t)id * 0x9e3779b97f4a7c15;
    state ^= state >> 29;
    return next_random(&state);
}

static size_t size_for(int id)
{
    return shape->least + hash(~id) % (shape->most - shape->least + 1);
}

static bool is_kept(int id)
{
    return hash(id) % KEPT_ONE_IN == 0 || shape->freeing == NEVER;
}

static long pss_kb(pid_t pid)
{
    char line[128];
    snprintf(line, sizeof line, "/proc/%d/smaps_rollup", pid);
    FILE *file = fopen(line, "r");
    expect(file != NULL);
    while (fgets(line, sizeof line, file) && strncmp(line, "Pss:", 4) != 0)
        continue;
    fclose(file);
    return strtol(line + 4, NULL, 10);
}

/* Another process measures, so that the light work is all that the program does. */
static void watch(pid_t program)
{
    close(requests[1]);
    for (long bound_kb; read(requests[0], &bound_kb, sizeof bound_kb) > 0;) {
        long end = now_ms() + (bound_kb ? PATIENCE_MS : 0);
        long kb;
        do
            nap(bound_kb ? LOOK_MS : MEASURE_MS);
        while ((kb = pss_kb(program)) > bound_kb && now_ms() < end);
        expect(write(answers[1], &kb, sizeof kb) == sizeof kb);
    }
    _exit(0);
}

static long work_until_measured(long bound_kb)
{
    expect(write(requests[1], &bound_kb, sizeof bound_kb) == sizeof bound_kb);
    struct pollfd answer = {answers[0], POLLIN, 0};
    while (shape->work != BLOCKS_IN_READ && poll(&answer, 1, shape->work == SLEEPS ? 10 : 0) == 0)
        for (int id = 0; id < (shape->work == SPINS ? 100000 : 10); id++)
            free(fill(malloc(size_for(id)), size_for(id), id));
    long kb;
    expect(read(answers[0], &kb, sizeof kb) == sizeof kb);
    return kb;
}

static void *fill_heap(void *unused)
{
    for (int id = 0; id < count; id++)
        blocks[id] = fill(malloc(size_for(id)), size_for(id), id);
    return NULL;
}

static void *thin_to(void *twentieths)
{
    for (int id = 0; id < count; id++)
        if (!is_kept(id) && hash(id) % KEPT_ONE_IN >= (uintptr_t)twentieths) {
            free(blocks[id]);
            blocks[id] = NULL;
        }
    return NULL;
}

/* The full table would be a large part of what is left. */
static void pack_table(void)
{
    int kept = 0;
    for (int id = 0; id < count; id++)
        if (is_kept(id))
            blocks[kept++] = blocks[id];
    size_t used = (kept * sizeof *blocks + PAGE - 1) / PAGE * PAGE;
    if (used < count * sizeof *blocks)
        munmap((char *)blocks + used, count * sizeof *blocks - used);
}

static void verify_all(void)
{
    for (int id = 0, kept = 0; id < count; id++)
        if (is_kept(id))
            verify(blocks[kept++], size_for(id), id);
}

int main(int argc, char **argv)
{
    shape = CHOOSE(shapes, argv);
    long bound_kb = argc > 2 ? strtol(argv[2], NULL, 10) * 1024 : 0;
    expect(pipe(requests) == 0 && pipe(answers) == 0);
    pid_t watcher = fork();
    if (watcher == 0)
        watch(getppid());
    close(answers[1]);

    count = (int)(2 * FILL_BYTES / (shape->least + shape->most));
    blocks = map((count * sizeof *blocks + PAGE - 1) / PAGE * PAGE, MAP_PRIVATE);
    shape->freeing == AFTER_OWNER_ENDS ? join(start(fill_heap, NULL)) : fill_heap(NULL);
    if (shape->freeing == IN_STAGES) {
        thin_to((void *)7);
        work_until_measured(bound_kb ? 110 * 1024 : 0);
        nap(500);
    }
    shape->freeing == BY_STRANGER ? join(start(thin_to, NULL)) : thin_to(NULL);
    pack_table();
    long kb = work_until_measured(bound_kb);
    if (shape->freeing == THEN_FORKS) {
        pid_t child = fork();
        verify_all();
        if (child == 0)
            _exit(0);
        reap(child);
        kb = work_until_measured(bound_kb);
    }
    verify_all();
    close(requests[1]);
    reap(watcher);
    puts("every byte is intact");
    fprintf(stderr, "measured pss=%.1f\n", (double)kb / 1024);
}
