#include "preload/leaks/survey.h"

#include "heap/os/memory.h"
#include "preload/options/options.h"
#include "preload/sites/frames.h"
#include "preload/sites/sampling.h"
#include "preload/sites/stacks.h"
#include "scan/gc.h"
#include "scan/leaks/classify.h"

static_assert((int)SITE_DIRECT == LEAK_DIRECT && (int)SITE_INDIRECT == LEAK_INDIRECT &&
                  (int)SITE_POSSIBLE == LEAK_POSSIBLE && (int)SITE_REACHABLE == LEAK_REACHABLE,
              "a finding's kind is a site's");

static struct area sites = {.limit = 4 * GIB};
/* For each site's possible, reachable and retained blocks: their place in `sites`, plus one. */
static struct area held_places = {.limit = GIB};

/* The loader keeps thread storage by pointers into the middle, and past the life of a thread. */
static bool site_is_root(uint32_t site)
{
    if (site < SITE_FIRST)
        return site == SITE_DUSTPAN;
    return range_has(modules_loader(), frame_get(stack_node(site).frame)->address);
}

static bool add_site(struct survey *survey, struct surveyed_site site)
{
    if (!area_ensure(&sites, (survey->site_count + 1) * sizeof site))
        return false;
    survey->sites = (struct surveyed_site *)sites.bytes;
    survey->sites[survey->site_count++] = site;
    return true;
}

static bool add_held(struct survey *survey, struct surveyed_site site)
{
    size_t key =
        3 * (size_t)site.site + (site.kind == SITE_RETAINED ? 2 : site.kind == SITE_REACHABLE);
    if (!area_ensure(&held_places, (key + 1) * sizeof(uint32_t)))
        return false;
    uint32_t *place = (uint32_t *)held_places.bytes + key;
    if (!*place) {
        *place = (uint32_t)survey->site_count + 1;
        return add_site(survey, site);
    }
    struct surveyed_site *known = &survey->sites[*place - 1];
    amount_add(&known->amount, site.amount);
    if (site.finding && site.amount.bytes > known->finding->amount.bytes)
        known->finding = site.finding;
    if (site.retainer && site.amount.bytes > known->retainer->amount.bytes)
        known->retainer = site.retainer;
    return true;
}

static bool add_findings(struct survey *survey, enum survey_depth depth)
{
    for (uint32_t number = 1; number <= findings_count(); number++) {
        const struct finding *finding = finding_get(number);
        if (!finding->amount.blocks || finding->site == SITE_NONE ||
            finding->site == SITE_DUSTPAN || stack_is_inherited(finding->site))
            continue;
        struct surveyed_site site = {finding->amount, finding->site, finding->kind, finding};
        amount_add(&survey->totals[site.kind], site.amount);
        if (site.kind == SITE_REACHABLE && depth != SURVEY_EVERYTHING)
            continue;
        if (!(site.kind <= SITE_INDIRECT ? add_site(survey, site) : add_held(survey, site)))
            return false;
    }
    return true;
}

static void add_absorbed(struct survey *survey)
{
    for (uint32_t site = SITE_UNKNOWN; site < stack_limit(); site++) {
        struct amount amount = sites_reclaimed_from(site);
        if (amount.blocks && !stack_is_inherited(site) &&
            add_site(survey, (struct surveyed_site){amount, site, SITE_RECLAIMED, NULL}))
            amount_add(&survey->totals[SITE_RECLAIMED], amount);
    }
}

static void add_assessed(struct survey *survey)
{
    survey->assessment = assessment_make();
    for (uint32_t site = SITE_UNKNOWN; site < stack_limit(); site++) {
        const struct site_record *record = ledger_site(site);
        const struct surveyed_site found[] = {
            {record->evidence == EVIDENCE_REAPPEARED ? record->reappeared : record->hidden, site,
             SITE_HIDDEN},
            {record->written_after_free, site, SITE_WRITTEN_AFTER_FREE},
            {record->freed_twice, site, SITE_FREED_TWICE}};
        for (size_t at = 0; at < COUNT_OF(found); at++)
            if (found[at].amount.blocks)
                add_site(survey, found[at]);
    }
    for (const struct retainer *at = study.retainers; at < study.retainers + study.retainer_count;
         at++)
        add_held(survey, (struct surveyed_site){at->amount, at->site, SITE_RETAINED, NULL, at});
}

/* A Shell sort, since qsort() allocates. */
static void sort_largest_first(struct surveyed_site *items, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (size_t next = gap; next < count; next++) {
            struct surveyed_site item = items[next];
            size_t at = next;
            for (; at >= gap && items[at - gap].amount.bytes < item.amount.bytes; at -= gap)
                items[at] = items[at - gap];
            items[at] = item;
        }
    }
}

struct survey survey_take(enum survey_depth depth, const struct live_state *caller)
{
    struct survey survey = {.unchecked_reason = "no leak check was asked for"};
    if (depth != SURVEY_ABSORBED) {
        if (options.mode == MODE_ASSESS)
            gc_probe_within_world(PROBE_REPORT);
        survey.unchecked_reason = classify_heap(&(struct classify_request){
            .caller = *caller,
            .with_chains = depth == SURVEY_EVERYTHING,
            .sample_bytes = options.mode == MODE_RUN ? options.sample : 0,
            .site_is_root = site_is_root,
        });
        if (!add_findings(&survey, depth))
            survey = (struct survey){.unchecked_reason = "dustpan ran out of memory"};
    }
    if (options.mode == MODE_RUN)
        add_absorbed(&survey);
    if (options.mode == MODE_ASSESS)
        add_assessed(&survey);
    sort_largest_first(survey.sites, survey.site_count);
    return survey;
}

void survey_release(void)
{
    findings_clear();
    area_shrink(&sites, 0);
    area_shrink(&held_places, 0);
}
