#include "preload/report/record_assessment.h"

#include "heap/os/clock.h"
#include "preload/report/record_sites.h"
#include "preload/report/writer.h"
#include "scan/stats.h"

/* Writes scale * part / whole, to six places. */
static void write_ratio(const char *key, uint64_t part, uint64_t scale, uint64_t whole)
{
    enum { MILLION = 1000000 };
    unsigned __int128 millionths = whole ? (unsigned __int128)part * scale * MILLION / whole : 0;
    writer_format("\"%s\": %lu.%06lu", key, (uint64_t)(millionths / MILLION),
                  (uint64_t)(millionths % MILLION));
}

static void write_percentiles(const char *key, const struct histogram *histogram)
{
    static const struct {
        const char *key;
        unsigned percent;
    } points[] = {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}};
    writer_format(",\n  \"%s\": {", key);
    for (size_t at = 0; at < COUNT_OF(points); at++) {
        write_ratio(points[at].key, histogram_percentile(histogram, points[at].percent), 1,
                    MILLISECOND);
        writer_format("%s", at + 1 < COUNT_OF(points) ? ", " : "}");
    }
}

static void write_evidence(const struct assessment *assessment)
{
    const struct account *account = &assessment->account;
    writer_format(",\n \"evidence\": {\"collections\": %lu, \"pool_bytes\": %zu,\n  "
                  "\"allocated_bytes\": %zu, \"allocated_blocks\": %zu, \"freed_bytes\": %zu, "
                  "\"freed_blocks\": %zu, \"checked_bytes\": %zu, \"checked_blocks\": %zu, "
                  "\"sheltered_blocks\": %zu}",
                  assessment->collections, assessment->pool_bytes, account->allocated.bytes,
                  account->allocated.blocks, account->freed.bytes, account->freed.blocks,
                  account->checked.bytes, account->checked.blocks, ledger.sheltered_frees);
}

static void write_cost(const struct assessment *assessment)
{
    struct gc_stats gc = gc_stats_read();
    uint64_t time = assessment->projected_run_time;
    writer_format(",\n \"cost\": {\"explicit_peak_bytes\": %zu, ", traffic.peak_unfreed_bytes);
    write_ratio("run_ms", assessment->run_time, 1, MILLISECOND);
    write_percentiles("pause_ms", &study.pauses);
    write_percentiles("promptness_ms", &ledger.promptness);
    writer_format(",\n  \"projected\": {\"peak_heap_bytes\": %zu, \"peak_memory_bytes\": %zu",
                  study.projected_heap_bytes, study.projected_memory_bytes);
    const struct {
        const char *key;
        uint64_t part, scale, whole;
    } ratios[] = {
        {"run_ms", time, 1, MILLISECOND},
        {"gc_ms", gc.pause_total, 1, MILLISECOND},
        {"gc_time_percent", gc.pause_total, 100, time},
        {"collections_per_second", gc.minor + gc.major, SECOND, time},
        {"allocated_bytes_per_second", assessment->account.allocated.bytes, SECOND, time},
    };
    for (size_t at = 0; at < COUNT_OF(ratios); at++) {
        writer_format(", ");
        write_ratio(ratios[at].key, ratios[at].part, ratios[at].scale, ratios[at].whole);
    }
    writer_format("}}");
}

static void write_survival(const struct account *account)
{
    size_t total = account->allocated.bytes;
    size_t alive = total;
    writer_format(",\n \"survival\": [");
    for (size_t bucket = 0; bucket < AGE_BUCKETS && KIB << bucket <= total; bucket++) {
        alive = size_minus(alive, account->died[bucket]);
        writer_format("%s{\"age_bytes\": %zu, ", bucket ? ", " : "", KIB << bucket);
        write_ratio("share", alive, 1, total);
        writer_format("}");
    }
    writer_format("]");
}

static void write_mobility(void)
{
    size_t total = study.survivor_bytes[NOT_REFUSED];
    writer_format(",\n \"mobility\": {\"movable_bytes\": %zu, \"pinned_bytes\": {", total);
    for (size_t reason = 1; reason < REFUSAL_COUNT; reason++) {
        writer_format("%s\"%s\": %zu", reason > 1 ? ", " : "", refusal_name(reason),
                      study.survivor_bytes[reason]);
        total += study.survivor_bytes[reason];
    }
    writer_format("}, \"survivor_bytes\": %zu}", total);
}

void record_assessment_write(const struct survey *survey, bool spelled_out)
{
    static const struct assessment unmade = {.verdict = VERDICT_INCONCLUSIVE};
    const struct assessment *assessment = survey->assessment ? survey->assessment : &unmade;
    writer_format(",\n\"assessment\": {\"verdict\": \"%s\", \"reasons\": [",
                  verdict_names[assessment->verdict]);
    if (!survey->assessment)
        writer_format("\"The process made no report: %s.\"", survey->unchecked_reason);
    for (size_t at = 0; at < assessment->reason_count; at++) {
        writer_format("%s", at ? ", " : "");
        writer_string(assessment->reasons[at]);
    }
    writer_format("],\n \"unconfirmed_bytes\": %zu, \"retained_bytes\": %zu",
                  study.unconfirmed_bytes, study.retained_bytes);
    write_evidence(assessment);
    write_cost(assessment);
    write_survival(&assessment->account);
    write_mobility();
    writer_format(",\n \"cycles\": {\"garbage_bytes\": %zu, \"cyclic_bytes\": %zu}",
                  study.garbage_bytes, study.cyclic_bytes);
    record_sites_write_assessed(survey, spelled_out);
    writer_format("}");
}
