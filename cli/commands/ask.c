/* stats, collect and snapshot. */
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "cli/reports/load.h"
#include "cli/reports/save.h"
#include "cli/reports/stats.h"
#include "cli/reports/view.h"
#include "cli/symbols/image.h"
#include "cli/target.h"
#include "heap/os/clock.h"
#include "preload/options/output_path.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static struct target open_target(const struct invocation *invocation)
{
    if (invocation->operand_count > 1)
        fail("%s takes one PID; to save the report, use --json=FILE", invocation->command->name);
    struct target target = target_open(invocation->operands[0]);
    image_set_root(formatted("/proc/%d/root", target.pid));
    return target;
}

static struct report read_answer(struct target target, struct letter answer)
{
    struct report report = {0};
    if (!answer.text)
        fail("process %d ended before it answered", target.pid);
    const char *problem = report_parse(&report, answer.text, answer.length);
    if (problem || report.processes.count != 1)
        fail("the answer of process %d %s", target.pid, problem ?: "is about other processes");
    report_merge_sites(&report);
    return report;
}

static const char *fact(const struct report *report, const char *key)
{
    return json_string_value(json_object_get(report->processes.items->facts, key));
}

static json_t *gc_fact(const struct report *report, const char *key)
{
    return json_object_get(json_object_get(report->processes.items->facts, "gc"), key);
}

static int show_stats(const struct options *settings, const struct report *report)
{
    stats_print(output_any(settings, output_is_stdout) ? stderr : stdout, report->processes.items);
    if (!settings->json)
        return EXIT_SUCCESS;
    FILE *file = output_open(settings->json, (uint64_t)report->processes.items->pid, 1);
    if (file)
        document_save(file, report_document(report, NULL, NULL));
    return file && output_close(file, settings->json) ? EXIT_SUCCESS : STATUS_FAILED;
}

static struct report ask(const struct invocation *invocation, struct target target,
                         enum request_kind kind)
{
    return read_answer(target, target_ask(target, kind, invocation->options.timeout));
}

int command_stats(struct invocation *invocation)
{
    output_check("json", invocation->options.json);
    struct report report = ask(invocation, open_target(invocation), REQUEST_STATS);
    return show_stats(&invocation->options, &report);
}

int command_collect(struct invocation *invocation)
{
    output_check("json", invocation->options.json);
    struct target target = open_target(invocation);
    struct report before = ask(invocation, target, REQUEST_STATS);
    if (compare_strings(fact(&before, "mode"), "leaks") == 0)
        fail("process %d is hunting leaks, so nothing in it is reclaimed", target.pid);
    struct report after = ask(invocation, target, REQUEST_COLLECT);
    int status = show_stats(&invocation->options, &after);
    fflush(stdout);
    if (json_equal(gc_fact(&before, "major"), gc_fact(&after, "major")))
        fail("process %d did not collect: %s", target.pid,
             json_string_value(gc_fact(&after, "skip_reason")) ?: "it was busy");
    return status;
}

/* A request that interrupts the allocator finds the heap locked. The next is unlikely to. */
static struct letter take_snapshot(struct target target, double timeout)
{
    enum { TRIES = 3 };
    for (size_t tries = 1;; tries++) {
        struct letter answer = target_ask(target, REQUEST_SNAPSHOT, timeout);
        if (!answer.text || tries == TRIES || !strstr(answer.text, "\"checked\": false"))
            return answer;
        free(answer.text);
    }
}

static int present_snapshot(struct view *view, struct target target, struct letter answer)
{
    struct report report = read_answer(target, answer);
    int status = view_status(view, view_present(view, &report, stdout));
    return report_checked_count(&report) ? status : STATUS_FAILED;
}

/* In a child, so that a watch of weeks does not keep the memory of every snapshot. */
static int present_periodic(struct view *view, struct target target, struct letter answer,
                            struct letter previous)
{
    pid_t child = fork();
    if (child == 0) {
        struct report earlier = {0};
        if (!view->since && previous.text) {
            earlier = read_answer(target, previous);
            view->since = &earlier;
        }
        exit(present_snapshot(view, target, answer));
    }
    int status = 0;
    bool exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    return exited ? WEXITSTATUS(status) : STATUS_FAILED;
}

static int watch(struct view *view, struct target target)
{
    const struct options *settings = view->options;
    struct letter previous = {0};
    int status = EXIT_SUCCESS;
    signal(SIGCHLD, SIG_DFL);
    for (;; view->number++) {
        uint64_t next = clock_now() + (uint64_t)(settings->every * (double)SECOND);
        struct letter answer = take_snapshot(target, settings->timeout);
        if (!answer.text) {
            complain("process %d has ended", target.pid);
            return status;
        }
        status = present_periodic(view, target, answer, previous) ?: status;
        free(previous.text);
        previous = answer;
        if (view->number == settings->count)
            return status;
        struct timespec until = clock_timespec(next);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    }
}

static void check_numbered(const char *option, const char *pattern)
{
    if (pattern && !output_path_has(pattern, 'n') && !output_path_is_stream(pattern))
        fail("with --every, each snapshot would overwrite the last; put %%n in --%s=%s", option,
             pattern);
}

int command_snapshot(struct invocation *invocation)
{
    const struct options *settings = &invocation->options;
    bool periodic = settings->every > 0;
    if (settings->count && !periodic)
        fail("--count needs --every=SECONDS");
    if (periodic) {
        check_numbered("json", settings->json);
        check_numbered("html", settings->html);
    }
    struct view view = view_prepare(settings);
    struct target target = open_target(invocation);
    if (periodic)
        return watch(&view, target);
    return present_snapshot(&view, target, take_snapshot(target, settings->timeout));
}
