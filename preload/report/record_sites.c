#include "preload/report/record_sites.h"

#include "heap/os/memory.h"
#include "preload/leaks/holder.h"
#include "preload/options/options.h"
#include "preload/report/names.h"
#include "preload/report/writer.h"
#include "preload/sites/stacks.h"

/* Enough of a holder's stack to get past allocation wrappers. */
enum { HOLDER_FRAMES = 6 };

/* The frames written by number, in order, and for each frame its place in that list plus one. */
static struct area listed = {.limit = GIB};
static struct area places = {.limit = GIB};
static uint32_t listed_count;

static void write_location(const struct module *module, uintptr_t address)
{
    writer_format("\"module\": ");
    writer_string(module ? module->path : NULL);
    writer_format(", \"offset\": %lu, \"build_id\": ", address - (module ? module->bias : 0));
    writer_string(module && *module->build_id ? module->build_id : NULL);
}

static void write_frame(uint32_t number, bool named)
{
    const struct frame *frame = frame_get(number);
    writer_format("\n  {");
    if (named) {
        writer_format("\"function\": ");
        writer_string(names_function(frame));
        writer_format(", \"file\": null, \"line\": null, ");
    }
    write_location(frame->module, frame->address);
    writer_format("}");
}

static void write_frame_number(uint32_t number)
{
    if (!area_ensure(&places, (number + 1) * sizeof number) ||
        !area_ensure(&listed, (listed_count + 1) * sizeof number)) {
        write_frame(number, false);
        return;
    }
    uint32_t *place = (uint32_t *)places.bytes + number;
    if (!*place) {
        ((uint32_t *)listed.bytes)[listed_count] = number;
        *place = ++listed_count;
    }
    writer_format("%u", *place - 1);
}

static void write_stack(uint32_t site, size_t limit, bool spelled_out)
{
    writer_format("[");
    for (size_t count = 0; site >= SITE_FIRST && count < size_min(limit, options.depth); count++) {
        struct stack_node node = stack_node(site);
        writer_format("%s", count ? "," : "");
        if (spelled_out)
            write_frame(node.frame, true);
        else
            write_frame_number(node.frame);
        site = node.caller;
    }
    writer_format("]");
}

static void write_chain(struct chain chain)
{
    if (chain.holder.kind == HOLDER_NONE)
        return;
    struct root_description root = holder_describe(chain.holder);
    writer_format(", \"held_by\": {\"root\": {\"kind\": \"%s\", \"thread\": %d, \"name\": ",
                  root.kind, chain.holder.thread);
    writer_string(root.name);
    if (root.module) {
        writer_format(", ");
        write_location(root.module, chain.holder.address);
    }
    writer_format("}, \"through\": [");
    for (size_t count = chain.count; count--;) {
        write_stack(chain.through[count], HOLDER_FRAMES, false);
        writer_format("%s", count ? ", " : "");
    }
    writer_format("]}");
}

static void write_causes(const struct surveyed_site *site, bool spelled_out)
{
    if (site->kind == SITE_INDIRECT && site->finding->parent) {
        writer_format(", \"lost_with\": ");
        write_stack(finding_get(site->finding->parent)->site, DEPTH_LIMIT, false);
    } else if (site->kind == SITE_POSSIBLE || site->kind == SITE_REACHABLE) {
        write_chain(finding_chain(site->finding));
    } else if (site->kind == SITE_RETAINED) {
        write_chain(site->retainer->chain);
    } else if (site->kind == SITE_HIDDEN || site->kind == SITE_FREED_TWICE) {
        const struct site_record *record = ledger_site(site->site);
        bool hidden = site->kind == SITE_HIDDEN;
        if (hidden)
            writer_format(", \"evidence\": \"%s\"", evidence_name(record->evidence));
        writer_format(", \"revealed_by\": ");
        write_stack(hidden ? record->revealed_by : record->freed_again_by, DEPTH_LIMIT,
                    spelled_out);
    }
}

static void write_list(const struct survey *survey, const char *key, unsigned kinds,
                       bool spelled_out)
{
    const char *separator = "";
    writer_format(",\n \"%s\": [", key);
    for (size_t index = 0; index < survey->site_count; index++) {
        const struct surveyed_site *site = &survey->sites[index];
        if (!(kinds & KIND(site->kind)))
            continue;
        writer_format(
            "%s\n {\"kind\": \"%s\", \"bytes\": %zu, \"blocks\": %zu, \"frames\": ", separator,
            site_kind_names[site->kind], site->amount.bytes, site->amount.blocks);
        write_stack(site->site, DEPTH_LIMIT, spelled_out);
        write_causes(site, spelled_out);
        writer_format("}");
        separator = ",";
    }
    writer_format("]");
}

void record_sites_write_assessed(const struct survey *survey, bool spelled_out)
{
    for (size_t kind = SITE_FIRST_ASSESSED; kind < SITE_KIND_COUNT; kind++)
        write_list(survey, site_kind_names[kind], KIND(kind), spelled_out);
}

void record_sites_write(const struct survey *survey, bool spelled_out, bool named)
{
    write_list(survey, "sites", LEAK_KINDS & ~KIND(SITE_REACHABLE), spelled_out);
    write_list(survey, "reachable_sites", KIND(SITE_REACHABLE), false);
    writer_format(",\n \"frame_table\": [");
    for (uint32_t index = 0; index < listed_count; index++) {
        writer_format("%s", index ? "," : "");
        write_frame(((uint32_t *)listed.bytes)[index], named);
    }
    writer_format("]");
    listed_count = 0;
    area_shrink(&listed, 0);
    area_shrink(&places, 0);
    names_release();
}
