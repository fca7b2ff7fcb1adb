/* Workloads that call for each kind and cause of collection. */
#include "preload/dustpan.h"
#include "tests/support/case.h"

enum { RECORD = 200, OLD_RECORDS = 96 * MB / RECORD, WINDOW = 4000 };

static struct dustpan_stats stats_now(void)
{
    struct dustpan_stats stats;
    expect(dustpan_get_stats(&stats));
    return stats;
}

/* 96 MB that never changes, beside 400 MB of records that are each in use for a short while. */
static void quiet_old_heap(void)
{
    static void *old[OLD_RECORDS], *recent[WINDOW];
    for (int id = 0; id < OLD_RECORDS; id++)
        old[id] = fill(malloc(RECORD), RECORD, id);
    for (size_t step = 0; step < 400 * MB / RECORD; step++) {
        int id = step % WINDOW;
        if (recent[id])
            verify(recent[id], RECORD, id);
        recent[id] = fill(malloc(RECORD), RECORD, id);
    }
    for (int id = 0; id < OLD_RECORDS; id++)
        verify(old[id], RECORD, id);
}

APART void leak_records(void)
{
    for (size_t done = 0; done < 64 * MB; done += RECORD)
        fill(malloc(RECORD), RECORD, 0);
}

static void going_idle(void)
{
    leak_records();
    expect(stats_now().major_collections == 0);
    for (int waited = 0; stats_now().reclaimed_bytes < 60 * MB; waited++) {
        expect(waited < 300);
        expect(usleep(100000) == 0);
    }
}

static void asking(void)
{
    static void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    leak_records();
    expect(dustpan_collect() == 1);
    struct dustpan_stats stats = stats_now();
    expect(stats.major_collections == 1 && stats.reclaimed_bytes >= 60 * MB);
    expect(stats.live_bytes >= 7 * MB && stats.live_bytes < 20 * MB);
    check_all(slots, BLOCKS);
}

static const struct variant workloads[] = {ROW(quiet_old_heap), ROW(going_idle), ROW(asking)};

int main(int argc, char **argv)
{
    CHOOSE(workloads, argv)->run();
}
