#include "preload/assess/verdict.h"

#include "heap/os/clock.h"
#include "heap/os/sys.h"
#include "heap/os/text.h"
#include "preload/options/options.h"
#include "scan/stats.h"

/* The least that a safe verdict rests on. */
#define LEAST_ALLOCATED_BYTES MIB
enum { LEAST_FREES = 100, LEAST_CHECKED_FREES = 8 };

const char *evidence_name(enum evidence evidence)
{
    return (const char *[]){"none", "reappeared", "written", "resized", "freed"}[evidence];
}

static __attribute__((format(printf, 2, 3))) void add_reason(struct assessment *assessment,
                                                             const char *format, ...)
{
    char *reason = assessment->reasons[assessment->reason_count++];
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&(struct text){reason, sizeof *assessment->reasons, 0}, format, arguments);
    va_end(arguments);
}

static void weigh_evidence(struct assessment *assessment)
{
    const struct account *account = &assessment->account;
    if (account->allocated.bytes < LEAST_ALLOCATED_BYTES)
        add_reason(assessment, "The program allocated only %zu bytes, in %zu blocks.",
                   account->allocated.bytes, account->allocated.blocks);
    else if (account->freed.blocks < LEAST_FREES || account->checked.blocks < LEAST_CHECKED_FREES)
        add_reason(assessment, "Too few frees could be checked against the collector: %zu of %zu.",
                   account->checked.blocks, account->freed.blocks);
}

static void find_blind_spots(struct assessment *assessment, const char *skip_reason)
{
    if (skip_reason)
        add_reason(assessment, "Collections were skipped: %s.", skip_reason);
    size_t in_blocks = size_minus(traffic.peak_unfreed_bytes, study.allocated_pool_bytes);
    if (assessment->pool_bytes >= LEAST_POOL_BYTES && assessment->pool_bytes > in_blocks)
        add_reason(assessment,
                   "Most memory is in the program's own pools, where a collector sees no blocks: "
                   "%zu MiB in its mappings and %zu MiB in large blocks that it divides up, "
                   "against %zu MiB in other blocks.",
                   study.mapped_pool_bytes / MIB, study.allocated_pool_bytes / MIB,
                   in_blocks / MIB);
    if (study.retention_was_cut)
        add_reason(assessment,
                   "Stale pointers kept so much freed memory alive that it had to be reused. With "
                   "free ignored, the heap may grow without bound.");
}

/* Threads that run side by side share the overhead. */
static uint64_t project_run_time(uint64_t run_time, uint64_t overhead)
{
    struct timespec busy = {0};
    sys(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &busy);
    uint64_t longer = size_max((uint64_t)busy.tv_sec * SECOND + (uint64_t)busy.tv_nsec, run_time);
    uint64_t share = (uint64_t)((unsigned __int128)overhead * run_time / longer);
    return size_max(size_minus(run_time, share), run_time / 8 + 1);
}

const struct assessment *assessment_make(void)
{
    static struct assessment assessment;
    struct gc_stats gc = gc_stats_read();
    assessment = (struct assessment){
        .account = accounts_sum(),
        .collections = gc.minor + gc.major + study.probes,
        .pool_bytes = study.mapped_pool_bytes + study.allocated_pool_bytes,
        .run_time = clock_now() - study.began + 1,
    };
    assessment.projected_run_time = size_max(
        project_run_time(assessment.run_time, assessment.account.overhead), gc.pause_total);
    if (!load_relaxed(&ledger.any_hidden))
        weigh_evidence(&assessment);
    find_blind_spots(&assessment, gc.skip_reason ? gc.skip_reason : study.failure);
    assessment.verdict = load_relaxed(&ledger.any_hidden) ? VERDICT_UNSAFE
                         : assessment.reason_count        ? VERDICT_INCONCLUSIVE
                                                          : VERDICT_SAFE;
    return &assessment;
}

bool assessment_fails(const struct assessment *assessment)
{
    return assessment->verdict >=
           (options.fail_on == FAIL_ON_UNSAFE ? VERDICT_UNSAFE : VERDICT_INCONCLUSIVE);
}
