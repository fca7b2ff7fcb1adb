#include "heap/retention.h"

#include "heap/os/clock.h"
#include "heap/settings.h"

#define ALWAYS_KEPT_BYTES (2 * MIB)
#define MOST_LEARNED_BYTES (128 * MIB)
/* Memory that stays away for this long was worth giving back. */
#define REGRET_PERIOD SECOND

size_t retention_limit(const struct retention *retention)
{
    size_t natural = size_max(ALWAYS_KEPT_BYTES, load_relaxed(&heap_usage.bytes) / 4);
    return size_max(natural + retention->learned_bytes,
                    load_relaxed(&heap_settings.expected_reuse_bytes));
}

void retention_note_purge(struct retention *retention, size_t bytes)
{
    uint64_t now = clock_now();
    if (now - retention->purged_at > REGRET_PERIOD)
        *retention = (struct retention){.learned_bytes = retention->learned_bytes / 2};
    retention->purged_bytes += bytes;
    retention->purged_at = now;
}

void retention_note_fresh(struct retention *retention, size_t bytes)
{
    if (retention->purged_bytes == 0)
        return;
    if (clock_now() - retention->purged_at > REGRET_PERIOD)
        retention->purged_bytes = 0;
    bytes = size_min(bytes, retention->purged_bytes);
    retention->purged_bytes -= bytes;
    retention->learned_bytes = size_min(retention->learned_bytes + bytes, MOST_LEARNED_BYTES);
}
