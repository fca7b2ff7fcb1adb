/* dustpan.h and LeakSanitizer's calls. Each row makes a batch of blocks, and most also make a
 * control batch without the call. Whether blocks have gone is seen through weak references. A stale
 * word may keep a few, so "gone" means nearly all, but "kept" means every one. */
#include "preload/dustpan.h"
#include "tests/support/case.h"

#include <malloc.h>
#include <sys/resource.h>

__attribute__((weak)) void __lsan_ignore_object(const void *block);
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);
__attribute__((weak)) void __lsan_register_root_region(const void *start, size_t bytes);
__attribute__((weak)) void __lsan_unregister_root_region(const void *start, size_t bytes);
__attribute__((weak)) void __lsan_do_leak_check(void);

enum { BATCH = 90, STRAYS = 9, MILLION = 1000000 };

typedef struct dustpan_ref batch[BATCH];
static batch subjects, controls;
static void *strong[BATCH];

static void collect(void)
{
    scrub();
    expect(dustpan_collect());
}

/* Collections of whatever kind the options ask for, which also overwrite what they reclaim. */
static void collect_and_reuse(void)
{
    scrub();
    leak(12);
    collect();
}

/* `use` gets each block, and may be NULL. */
APART void make_batch(batch refs, void (*use)(void *block, int id))
{
    for (int id = 0; id < BATCH; id++) {
        void *block = make(id);
        refs[id] = dustpan_weak_ref(block);
        if (use)
            use(block, id);
    }
}

APART void for_batch(batch refs, void (*use)(void *block, int id))
{
    for (int id = 0; id < BATCH; id++)
        use(dustpan_ref_get(refs[id]), id);
}

APART int survivors(batch refs)
{
    int count = 0;
    for (int id = 0; id < BATCH; id++) {
        void *block = dustpan_ref_get(refs[id]);
        if (block)
            check(block, id);
        count += block != NULL;
    }
    return count;
}

#define expect_kept(refs) expect(survivors(refs) == BATCH)
#define expect_gone(refs) expect(survivors(refs) <= STRAYS)

static void expect_only_subjects_kept(void)
{
    make_batch(controls, NULL);
    collect_and_reuse();
    expect_kept(subjects);
    expect_gone(controls);
}

static void expect_subjects_to_go(void)
{
    collect();
    expect_gone(subjects);
}

static void hold(void *block, int id)
{
    strong[id] = block;
}

static void do_free(void *block, int id)
{
    free(block);
}

static void do_keep(void *block, int id)
{
    expect(dustpan_keep((char *)block + id % 16));
}

static void do_release(void *block, int id)
{
    expect(dustpan_release(block));
}

static void do_watch(void *block, int id)
{
    expect(dustpan_watch(block, (uintptr_t)id));
}

/* Exactly the blocks that have gone are told of, each once. */
static void expect_tokens_of(batch refs)
{
    bool told[BATCH] = {0};
    for (uintptr_t token; dustpan_poll(&token); told[token] = true)
        expect(token < BATCH && !told[token]);
    for (int id = 0; id < BATCH; id++)
        expect(told[id] == !dustpan_ref_get(refs[id]));
}

static void expect_no_token(void)
{
    uintptr_t token;
    expect(!dustpan_poll(&token));
}

/* ---- Keeping */

static void keeping(void)
{
    make_batch(subjects, do_keep);
    for_batch(subjects, do_keep);
    for_batch(subjects, do_release);
    expect_only_subjects_kept();
    for_batch(subjects, do_release);
    expect_subjects_to_go();
}

static void freeing_ends_all(void)
{
    make_batch(controls, do_keep);
    for_batch(controls, do_watch);
    for_batch(controls, do_free);
    expect(survivors(controls) == 0);
    make_batch(subjects, NULL);
    expect_subjects_to_go();
    expect(survivors(controls) == 0);
    expect_no_token();
}

static void move_elsewhere(void *block, int id)
{
    subjects[id] = dustpan_weak_ref(realloc(block, 3 * size_of(id) + 32));
}

static void realloc_carries(void)
{
    make_batch(subjects, do_keep);
    for_batch(subjects, do_watch);
    batch before;
    memcpy(before, subjects, sizeof before);
    for_batch(subjects, move_elsewhere);
    /* A large block may grow where it lies. */
    expect(survivors(before) <= BATCH / SIZE_KINDS);
    expect_only_subjects_kept();
    expect_no_token();
    for_batch(subjects, do_release);
    expect_subjects_to_go();
    expect_tokens_of(subjects);
}

static void bad_arguments(void)
{
    char *block = malloc(100);
    const void *strangers[] = {NULL, &block, strong, block + 4096 * MB};
    for (int at = 0; at < COUNT(strangers); at++) {
        const void *stranger = strangers[at];
        expect(!dustpan_keep(stranger) && !dustpan_release(stranger));
        expect(!dustpan_set_pointer_free(stranger) && !dustpan_watch(stranger, 1));
        expect(dustpan_ref_get(dustpan_weak_ref(stranger)) == stranger);
    }
    expect(!dustpan_release(block) && !dustpan_remove_roots(block, 8));
    expect(!dustpan_watch(block, (uintptr_t)block + 8));
    expect(!dustpan_add_roots(block, 0) && !dustpan_add_roots(block, 4096));
    expect(!dustpan_add_roots(strong, SIZE_MAX));
    expect(!dustpan_ref_get((struct dustpan_ref){0}));
    expect(dustpan_ref_get(dustpan_weak_ref(block + 100)) == block + 100);
    make_batch(subjects, NULL);
    collect_and_reuse();
    expect_gone(subjects);
}

/* ---- Pointer-free blocks and added roots */

/* Not static, so that its stores stay. */
void **holders[BATCH];

static void store_in_holder(void *block, int id)
{
    holders[id][1] = block;
}

/* The holders' sizes are out of step with those of the blocks. */
APART void make_holders(bool pointer_free)
{
    for (int id = 0; id < BATCH; id++) {
        holders[id] = calloc(1, size_of(id + 4));
        expect(!pointer_free || dustpan_set_pointer_free(holders[id]));
    }
}

static void expect_holders_ignored(void)
{
    make_batch(subjects, store_in_holder);
    make_batch(controls, NULL);
    for (int id = 0; id < BATCH; id++)
        controls[id] = dustpan_weak_ref(holders[id]);
    collect_and_reuse();
    expect_gone(subjects);
    for (int id = 0; id < BATCH; id++)
        expect(dustpan_ref_get(controls[id]) == holders[id]);
}

static void expect_holders_scanned(void)
{
    make_batch(subjects, store_in_holder);
    expect_only_subjects_kept();
}

static void pointer_free(void)
{
    make_holders(false);
    expect_holders_scanned();
    make_holders(true);
    expect_holders_ignored();
}

/* Writes to old blocks set cards, and no major collection is asked for. */
static void pointer_free_when_old(void)
{
    make_holders(true);
    collect_and_reuse();
    make_batch(subjects, store_in_holder);
    scrub();
    for (int megabytes = 0; megabytes < 300 && survivors(subjects) > STRAYS; megabytes += 4) {
        scrub();
        leak(4);
    }
    expect_gone(subjects);
}

static void pointer_free_after_realloc(void)
{
    make_holders(true);
    for (int id = 0; id < BATCH; id++)
        holders[id] = realloc(holders[id], 3 * size_of(id + 4) + 32);
    expect_holders_ignored();
}

/* Neighbours stay, so that it is the slots that are reused and not just their spans. */
APART void leave_holes(bool by_free)
{
    enum { ROUNDS = 20 };
    static void *neighbours[ROUNDS][BATCH];
    for (int round = 0; round < ROUNDS; round++) {
        make_holders(true);
        for (int id = 0; id < BATCH; id++)
            neighbours[round][id] = malloc(size_of(id + 4) % 100000);
        for (int id = 0; id < BATCH && by_free; id++)
            free(holders[id]);
    }
    keep(neighbours);
    memset(holders, 0, sizeof holders);
}

static void expect_holes_scanned(void)
{
    collect();
    collect();
    malloc_trim(0);
    make_holders(false);
    expect_holders_scanned();
}

static void pointer_free_ends_with_free(void)
{
    leave_holes(true);
    expect_holes_scanned();
}

static void pointer_free_ends_with_sweep(void)
{
    leave_holes(false);
    expect_holes_scanned();
}

static void add_holders_as_roots(void)
{
    for (int id = 0; id < BATCH; id++)
        expect(dustpan_add_roots(holders[id] + 1, sizeof(void *)));
}

static void roots_in_pointer_free_blocks(void)
{
    make_holders(true);
    add_holders_as_roots();
    add_holders_as_roots();
    for (int id = 0; id < BATCH; id++)
        expect(dustpan_remove_roots(holders[id] + 1, sizeof(void *)));
    expect_holders_scanned();
    for (int id = 0; id < BATCH; id++)
        expect(dustpan_remove_roots(holders[id] + 1, sizeof(void *)));
    expect_subjects_to_go();
}

static void roots_survive_realloc(void)
{
    make_holders(true);
    add_holders_as_roots();
    make_batch(subjects, store_in_holder);
    for (int id = 0; id < BATCH; id++)
        holders[id] = realloc(holders[id], 3 * size_of(id + 4) + 32);
    expect_only_subjects_kept();
}

APART void flip_holders(void)
{
    for (int id = 0; id < BATCH; id++)
        holders[id] = (void **)~(uintptr_t)holders[id];
}

static void roots_in_hidden_blocks(void)
{
    make_holders(false);
    add_holders_as_roots();
    make_batch(subjects, store_in_holder);
    flip_holders();
    expect_only_subjects_kept();
    flip_holders();
    for (int id = 0; id < BATCH; id++) {
        uintptr_t start = (uintptr_t)(holders[id] + 1);
        free(holders[id]);
        expect(!dustpan_remove_roots((void *)start, sizeof(void *)));
    }
    memset(holders, 0, sizeof holders);
    expect_subjects_to_go();
}

static int file;

static void store_in_file(void *block, int id)
{
    expect(pwrite(file, &block, sizeof block, PAGE - 104 + id * sizeof block) == sizeof block);
}

static char *map_new_file(void)
{
    char name[] = "roots-XXXXXX";
    expect((file = mkstemp(name)) >= 0 && unlink(name) == 0 && ftruncate(file, 2 * PAGE) == 0);
    char *view = mmap(NULL, 4 * PAGE, PROT_READ, MAP_SHARED, file, 0);
    expect(view != MAP_FAILED);
    return view;
}

/* The range runs past the end of the file, and is unmapped while it is a root. */
static void roots_in_a_file(void)
{
    map_new_file();
    make_batch(controls, store_in_file);
    char *view = map_new_file();
    expect(dustpan_add_roots(view + PAGE - 104, 3 * PAGE));
    make_batch(subjects, store_in_file);
    collect_and_reuse();
    expect_kept(subjects);
    expect_gone(controls);
    munmap(view, 4 * PAGE);
    expect_subjects_to_go();
}

/* ---- References and the queue */

static void weak(void)
{
    make_batch(subjects, hold);
    expect_only_subjects_kept();
    for (int id = 0; id < BATCH; id++)
        expect(dustpan_ref_get(subjects[id]) == strong[id]);
    memset(strong, 0, sizeof strong);
    expect_subjects_to_go();
}

/* Blocks that only other blocks point to are the ones that relocation moves. */
static void weak_into_the_heap(void)
{
    make_holders(false);
    expect_holders_scanned();
    for (int id = 0; id < BATCH; id++)
        expect(dustpan_ref_get(subjects[id]) == holders[id][1]);
}

static void *free_subjects(void *unused)
{
    for_batch(subjects, do_free);
    return unused;
}

static void weak_freed_by_another_thread(void)
{
    make_batch(subjects, hold);
    join(start(free_subjects, NULL));
    expect(survivors(subjects) == 0);
    make_batch(controls, hold);
    collect_and_reuse();
    expect(survivors(subjects) == 0);
}

/* Revives blocks while marks run, keeps them for a while in the heap alone, writes to them, and
 * frees some. */
static void *use_weak_cache(void *seed)
{
    enum { ENTRIES = 512, PINNED = 32, STEPS = 60000 };
    struct dustpan_ref refs[ENTRIES] = {0};
    void **pinned = calloc(PINNED, sizeof *pinned);
    uint64_t state = (uintptr_t)seed;
    size_t hits = 0;
    size_t misses = 0;
    for (int step = 0; step < STEPS || !hits || misses < 2 * ENTRIES; step++) {
        int id = (int)(next_random(&state) % ENTRIES);
        int kind = id % 6;
        void **node = dustpan_ref_get(refs[id]);
        if (node) {
            hits++;
            verify(node[0], size_of(kind), id);
        } else {
            misses++;
            refs[id] = dustpan_weak_ref(node = malloc(sizeof *node));
        }
        node[0] = fill(malloc(size_of(kind)), size_of(kind), id);
        expect(dustpan_set_pointer_free(node[0]));
        if (pinned[id % PINNED] != node && step % 64 == 0) {
            free(node);
            expect(!dustpan_ref_get(refs[id]));
        } else {
            pinned[id % PINNED] = node;
        }
    }
    return NULL;
}

static void weak_in_threads(void)
{
    pthread_t threads[] = {start(use_weak_cache, (void *)1), start(use_weak_cache, (void *)2)};
    use_weak_cache((void *)3);
    join(threads[0]);
    join(threads[1]);
    collect_and_reuse();
}

static batch softs;

static void soften(void *block, int id)
{
    softs[id] = dustpan_soft_ref(block);
}

static void soft(void)
{
    make_batch(subjects, soften);
    expect_only_subjects_kept();
    expect_kept(softs);
    for (int id = 0; id < BATCH; id++)
        dustpan_ref_drop(&softs[id]);
    expect(survivors(softs) == 0);
    expect_subjects_to_go();
}

static void queue(void)
{
    make_batch(subjects, hold);
    for_batch(subjects, do_watch);
    collect_and_reuse();
    expect_no_token();
    memset(strong, 0, sizeof strong);
    expect_subjects_to_go();
    expect_tokens_of(subjects);
    collect_and_reuse();
}

static void watch_with_as_token(void *token, int id)
{
    expect(dustpan_watch(malloc(40), (uintptr_t)token));
}

APART int poll_all(void)
{
    int count = 0;
    for (uintptr_t token; dustpan_poll(&token);)
        count++;
    return count;
}

static void tokens_are_roots(void)
{
    make_batch(subjects, watch_with_as_token);
    collect();
    expect_only_subjects_kept();
    expect(poll_all() >= BATCH - STRAYS / 2);
    expect_subjects_to_go();
}

static void across_fork(void)
{
    make_batch(subjects, do_keep);
    for_batch(subjects, do_watch);
    pid_t child = fork();
    if (child)
        reap(child);
    expect_only_subjects_kept();
    expect_no_token();
    for_batch(subjects, do_release);
    expect_subjects_to_go();
    expect_tokens_of(subjects);
}

/* ---- LeakSanitizer's calls */

static void do_ignore(void *block, int id)
{
    __lsan_ignore_object((char *)block + id % 16);
}

static void lsan_ignore(void)
{
    expect(!__lsan_do_leak_check);
    make_batch(subjects, do_ignore);
    expect_only_subjects_kept();
}

static void *make_controls(void *unused)
{
    make_batch(controls, NULL);
    scrub();
    return unused;
}

static void lsan_disable(void)
{
    free(make(0));
    __lsan_enable();
    __lsan_disable();
    __lsan_disable();
    __lsan_enable();
    make_batch(subjects, NULL);
    join(start(make_controls, NULL));
    __lsan_enable();
    collect();
    expect_gone(controls);
    expect_only_subjects_kept();
}

static void lsan_region(void)
{
    char *view = map_new_file();
    __lsan_register_root_region(view, 2 * PAGE);
    make_batch(subjects, store_in_file);
    expect_only_subjects_kept();
    __lsan_unregister_root_region(view, 2 * PAGE);
    expect_subjects_to_go();
}

/* ---- Rows that need options of their own */

/* Several times the limit passes through soft references. Those that are also held stay. */
static void fill_cache(struct dustpan_ref (*refer)(const void *))
{
    enum { ENTRIES = 8000, BYTES = 30000 };
    static struct dustpan_ref cache[ENTRIES];
    make_batch(subjects, soften);
    for_batch(subjects, hold);
    for (int id = 0; id < ENTRIES; id++) {
        void *block = malloc(BYTES);
        if (!block)
            fail("out of memory");
        cache[id] = refer(fill(block, BYTES, id));
        expect(id != 200 || dustpan_ref_get(cache[100]));
    }
    int left = 0;
    for (int id = 0; id < ENTRIES; id++) {
        void *block = dustpan_ref_get(cache[id]);
        if (block)
            verify(block, BYTES, id);
        left += block != NULL;
    }
    expect(left > 0 && left < ENTRIES / 2);
    expect_kept(softs);
}

static struct dustpan_ref kept_ref(const void *block)
{
    dustpan_keep(block);
    return dustpan_weak_ref(block);
}

static void limit_soft(void)
{
    fill_cache(dustpan_soft_ref);
}

static void limit_control(void)
{
    fill_cache(kept_ref);
}

static void limit_address_space(void)
{
    collect();
    rlim_t bytes = status_bytes("VmSize") + 64 * MB;
    expect(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
    limit_soft();
}

/* Nothing is allocated once the heap is nearly full, so it is the policy that clears them. */
static void limit_near(void)
{
    static struct dustpan_ref cache[29];
    for (int id = 0; id < COUNT(cache); id++)
        cache[id] = dustpan_soft_ref(malloc(MB - 1));
    collect();
    for (int megabytes = 0; megabytes < 16; megabytes++)
        for (size_t done = 0; done < MB; done += 64)
            keep(malloc(60));
    int left = 0;
    for (int id = 0; id < COUNT(cache); id++)
        left += dustpan_ref_get(cache[id]) != NULL;
    expect(left <= STRAYS);
}

/* The holders are old, so a minor collection meets them only on written pages. */
static int survivors_of_a_minor(bool pointer_free)
{
    struct dustpan_stats before, after;
    make_holders(pointer_free);
    collect();
    expect(dustpan_get_stats(&before));
    make_batch(subjects, store_in_holder);
    scrub();
    leak(12);
    expect(dustpan_get_stats(&after));
    if (after.minor_collections == before.minor_collections)
        skip("write tracking");
    expect(after.major_collections == before.major_collections);
    return survivors(subjects);
}

static void cards(void)
{
    expect(survivors_of_a_minor(true) <= STRAYS);
    expect(survivors_of_a_minor(false) == BATCH);
}

static void scale(void)
{
    struct dustpan_ref *refs = malloc(MILLION * sizeof *refs);
    void **table = malloc(MILLION * sizeof *table);
    expect(dustpan_set_pointer_free(table));
    for (int id = 0; id < MILLION; id++) {
        table[id] = malloc(8);
        refs[id] = dustpan_soft_ref(table[id]);
        expect(dustpan_keep(table[id]) && dustpan_watch(table[id], (uintptr_t)id));
        expect(dustpan_add_roots(&table[id], sizeof *table));
    }
    collect();
    expect_no_token();
    for (int id = 0; id < MILLION; id++) {
        expect(dustpan_ref_get(refs[id]) == table[id]);
        expect(dustpan_release(table[id]) && dustpan_remove_roots(&table[id], sizeof *table));
        dustpan_ref_drop(&refs[id]);
    }
    collect();
    expect(poll_all() >= MILLION - 100);
}

/* For a leak check. Each way of keeping has a block that points to another. Only blocks of 777
 * bytes should be reported. */
APART void **make_pair(void)
{
    void **parent = calloc(1, 100);
    parent[1] = malloc(200);
    return parent;
}

APART void leave_for_report(bool declaring)
{
    void **pairs[5];
    if (declaring)
        __lsan_disable();
    make_pair();
    if (declaring)
        __lsan_enable();
    for (int at = 0; at < COUNT(pairs); at++)
        pairs[at] = make_pair();
    char *view = map_new_file();
    store_in_file(pairs[0], 0);
    holders[0] = malloc(16);
    holders[0][0] = malloc(777);
    if (!declaring)
        return;
    __lsan_register_root_region(view, 2 * PAGE);
    __lsan_ignore_object(pairs[1]);
    expect(dustpan_keep(pairs[2]) && dustpan_add_roots(pairs[3] + 1, 8));
    expect(dustpan_set_pointer_free(pairs[3]) && dustpan_set_pointer_free(holders[0]));
    softs[0] = dustpan_soft_ref(pairs[4]);
    subjects[0] = dustpan_weak_ref(malloc(777));
    subjects[1] = dustpan_weak_ref(pairs[4] = malloc(10));
    free(pairs[4]);
    expect(!dustpan_ref_get(subjects[1]));
}

static void report_declared(void)
{
    leave_for_report(true);
    scrub();
}

static void report_control(void)
{
    leave_for_report(false);
    scrub();
}

static const struct variant rows[] = {
    ROW(keeping),
    ROW(freeing_ends_all),
    ROW(realloc_carries),
    ROW(bad_arguments),
    ROW(pointer_free),
    ROW(pointer_free_when_old),
    ROW(pointer_free_after_realloc),
    ROW(pointer_free_ends_with_free),
    ROW(pointer_free_ends_with_sweep),
    ROW(roots_in_pointer_free_blocks),
    ROW(roots_survive_realloc),
    ROW(roots_in_hidden_blocks),
    ROW(roots_in_a_file),
    ROW(weak),
    ROW(weak_into_the_heap),
    ROW(weak_freed_by_another_thread),
    ROW(weak_in_threads),
    ROW(soft),
    ROW(queue),
    ROW(tokens_are_roots),
    ROW(across_fork),
    ROW(lsan_ignore),
    ROW(lsan_disable),
    ROW(lsan_region),
};

static const struct variant special_rows[] = {
    ROW(limit_soft), ROW(limit_control), ROW(limit_address_space), ROW(limit_near),
    ROW(cards),      ROW(scale),         ROW(report_declared),     ROW(report_control),
};

int main(int argc, char **argv)
{
    if (argc > 2)
        CHOOSE(special_rows, argv + 1)->run();
    else
        CHOOSE(rows, argv)->run();
    return 0;
}
