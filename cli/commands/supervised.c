/* leaks and assess. */
#include "cli/assessment/shell.h"
#include "cli/assessment/verdict.h"
#include "cli/commands/commands.h"
#include "cli/launch/gather.h"
#include "cli/launch/preload.h"
#include "cli/launch/program.h"
#include "cli/launch/reruns.h"
#include "cli/output.h"
#include "cli/reports/view.h"

#include <sys/wait.h>

struct supervised {
    struct view view;
    struct reruns *reruns; /* or NULL */
    struct ending ending;
    struct report report;
};

static struct supervised run(const struct invocation *invocation)
{
    preload_check();
    const char *path = program_resolve(invocation->operands[0]);
    struct supervised done = {.view = view_prepare(&invocation->options)};
    output_start_log(invocation->options.log);
    if (invocation->options.compare)
        done.reruns = reruns_prepare(invocation, path);
    struct inbox inbox = inbox_open();
    done.ending = supervise(invocation, path, &inbox);
    done.report = gather(invocation, &inbox, done.ending);
    done.view.launched = done.ending.pid;
    return done;
}

int command_leaks(struct invocation *invocation)
{
    struct supervised done = run(invocation);
    bool failed = view_present(&done.view, &done.report, stderr).failed;
    int status = supervise_mirror(done.ending);
    return failed ? (int)invocation->options.error_exitcode : status;
}

/* The report's own `command` may be cut short, or be that of a program executed later. */
static struct launch describe(const struct invocation *invocation)
{
    struct launch launch = {.command = shell_join(invocation->operands), .policy = ""};
    FOR_EACH_ITEM(setting, invocation->settings)
        if (setting->spec->users & POLICY)
            launch.policy = formatted("%s --%s=%s", launch.policy, setting->spec->name,
                                      shell_quote(setting->value));
    return launch;
}

int command_assess(struct invocation *invocation)
{
    struct supervised done = run(invocation);
    FOR_EACH_ITEM(process, done.report.processes)
        verdict_explain_silence(process);
    done.report.launch = describe(invocation);
    if (done.reruns)
        done.report.launch.comparison = reruns_compare(done.reruns, &done.ending);
    /* The verdict stands however the program ended, but a shell must see that Ctrl-C took effect.
     */
    bool failed = view_present(&done.view, &done.report, stderr).failed;
    bool by_interruption = done.ending.interrupted && WIFSIGNALED(done.ending.status);
    return failed && !by_interruption ? (int)invocation->options.error_exitcode
                                      : supervise_mirror(done.ending);
}
