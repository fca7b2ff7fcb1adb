#include "cli/commands/commands.h"
#include "cli/reports/load.h"
#include "cli/reports/view.h"

int command_report(struct invocation *invocation)
{
    struct report report = {0};
    for (char **path = invocation->operands; *path; path++)
        report_load(&report, *path);
    struct view view = view_prepare(&invocation->options);
    return view_status(&view, view_present(&view, &report, stdout));
}
