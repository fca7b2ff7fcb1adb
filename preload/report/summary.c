#include "preload/report/summary.h"

#include "heap/os/sys.h"
#include "preload/options/options.h"
#include "preload/report/names.h"
#include "preload/report/record.h"
#include "preload/sites/stacks.h"

#include <string.h>

enum { FRAMES_SHOWN = 12 };

static __attribute__((format(printf, 2, 3))) void print_line(int fd, const char *format, ...)
{
    char line[512];
    struct text text = TEXT_IN(line);
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    /* Names come from the program's files, and must not steer a terminal. */
    for (size_t at = 0; at < text.length; at++)
        if (line[at] < ' ' || line[at] > '~')
            line[at] = '?';
    line[text.length] = '\n';
    sys_write_all(fd, line, text.length + 1);
}

static void print_site(const struct surveyed_site *site, int fd)
{
    print_line(fd, "%zu bytes in %zu blocks, %s:", site->amount.bytes, site->amount.blocks,
               site_kind_names[site->kind]);
    uint32_t node = site->site;
    for (size_t count = 0; node >= SITE_FIRST && count < size_min(FRAMES_SHOWN, options.depth);
         count++) {
        const struct frame *frame = frame_get(stack_node(node).frame);
        const char *function = names_function(frame);
        print_line(fd, "    %s%s%s+0x%lx", function ? function : "", function ? "  " : "",
                   frame->module ? basename(frame->module->path) : "",
                   frame->address - (frame->module ? frame->module->bias : 0));
        node = stack_node(node).caller;
    }
}

static void print_assessment(const struct survey *survey, long pid, int fd)
{
    const struct assessment *assessment = survey->assessment;
    print_line(fd, "dustpan: the verdict on %s (pid %ld) is %s", record_program(), pid,
               verdict_names[assessment->verdict]);
    for (size_t at = 0; at < assessment->reason_count; at++)
        print_line(fd, "  %s", assessment->reasons[at]);
    size_t room = options.top ? options.top : SIZE_MAX;
    for (size_t index = 0; index < survey->site_count && room; index++)
        if (survey->sites[index].kind == SITE_HIDDEN && room--)
            print_site(&survey->sites[index], fd);
    names_release();
    print_line(fd, "dustpan: `dustpan report` gives the whole of a report saved with json=FILE");
}

bool summary_has_news(const struct survey *survey)
{
    return survey->assessment ? survey->assessment->verdict == VERDICT_UNSAFE : survey->site_count;
}

void summary_print(const struct survey *survey, int fd)
{
    long pid = sys(SYS_getpid);
    if (survey->assessment) {
        print_assessment(survey, pid, fd);
        return;
    }
    if (survey->unchecked_reason) {
        print_line(fd, "dustpan: %s (pid %ld) was not checked: %s", record_program(), pid,
                   survey->unchecked_reason);
        return;
    }
    if (!survey->site_count) {
        print_line(fd, "dustpan: no leaks in %s (pid %ld)", record_program(), pid);
        return;
    }
    print_line(fd, "dustpan: %s (pid %ld) leaked %zu bytes", record_program(), pid,
               survey_leaked_bytes(survey));
    for (size_t kind = SITE_DIRECT; kind <= SITE_POSSIBLE; kind++)
        print_line(fd, "  %s: %zu bytes in %zu blocks", site_kind_names[kind],
                   survey->totals[kind].bytes, survey->totals[kind].blocks);
    size_t shown = options.top ? size_min(options.top, survey->site_count) : survey->site_count;
    for (size_t index = 0; index < shown; index++)
        print_site(&survey->sites[index], fd);
    names_release();
    print_line(fd,
               "dustpan: %zu of %zu sites shown; `dustpan report` adds files and lines to a "
               "report saved with json=FILE",
               shown, survey->site_count);
}
