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

static void write_chain(const struct finding *finding)
{
    uint32_t through[CHAIN_LIMIT + 1];
    size_t count = 0;
    while (finding->parent && count < COUNT_OF(through)) {
        finding = finding_get(finding->parent);
        through[count++] = finding->site;
    }
    if (finding->holder.kind == HOLDER_NONE)
        return;
    struct root_description root = holder_describe(finding->holder);
    writer_format(", \"held_by\": {\"root\": {\"kind\": \"%s\", \"thread\": %d, \"name\": ",
                  root.kind, finding->holder.thread);
    writer_string(root.name);
    if (root.module) {
        writer_format(", ");
        write_location(root.module, finding->holder.address);
    }
    writer_format("}, \"through\": [");
    while (count--) {
        write_stack(through[count], HOLDER_FRAMES, false);
        writer_format("%s", count ? ", " : "");
    }
    writer_format("]}");
}

static void write_list(const struct survey *survey, bool reachable, bool spelled_out)
{
    const char *separator = "";
    writer_format(",\n \"%s\": [", reachable ? "reachable_sites" : "sites");
    for (size_t index = 0; index < survey->site_count; index++) {
        const struct surveyed_site *site = &survey->sites[index];
        if ((site->kind == SITE_REACHABLE) != reachable)
            continue;
        writer_format(
            "%s\n {\"kind\": \"%s\", \"bytes\": %zu, \"blocks\": %zu, \"frames\": ", separator,
            site_kind_names[site->kind], site->amount.bytes, site->amount.blocks);
        write_stack(site->site, DEPTH_LIMIT, spelled_out);
        if (site->kind == SITE_INDIRECT && site->finding->parent) {
            writer_format(", \"lost_with\": ");
            write_stack(finding_get(site->finding->parent)->site, DEPTH_LIMIT, false);
        } else if (site->kind == SITE_POSSIBLE || reachable) {
            write_chain(site->finding);
        }
        writer_format("}");
        separator = ",";
    }
    writer_format("]");
}

void record_sites_write(const struct survey *survey, bool spelled_out)
{
    write_list(survey, false, spelled_out);
    write_list(survey, true, false);
    writer_format(",\n \"frame_table\": [");
    for (uint32_t index = 0; index < listed_count; index++) {
        writer_format("%s", index ? "," : "");
        write_frame(((uint32_t *)listed.bytes)[index], spelled_out);
    }
    writer_format("]");
    listed_count = 0;
    area_shrink(&listed, 0);
    area_shrink(&places, 0);
    names_release();
}
