#include "cli/launch/gather.h"

#include "cli/reports/load.h"

#include <sys/wait.h>
#include <unistd.h>

/* By pid, and then in the order of arrival. */
static int compare_letters(const void *left, const void *right)
{
    const struct letter *a = *(const struct letter *const *)left;
    const struct letter *b = *(const struct letter *const *)right;
    return COMPARE(a->pid, b->pid) ?: COMPARE(a, b);
}

/* A process in another pid namespace knows itself by another number. */
static void add_letter(struct report *report, const struct letter *letter)
{
    size_t first_process = report->processes.count;
    size_t first_site = report->sites.count;
    size_t first_finding = report->findings.count;
    const char *problem = report_parse(report, letter->text, letter->length);
    if (problem)
        complain("the report of process %d %s", letter->pid, problem);
    for (size_t at = first_site; at < report->sites.count; at++)
        report->sites.items[at].pid = letter->pid;
    for (size_t at = first_finding; at < report->findings.count; at++)
        report->findings.items[at].pid = letter->pid;
    for (size_t at = first_process; at < report->processes.count; at++) {
        struct process *process = &report->processes.items[at];
        process->pid = letter->pid;
        json_object_set_new(process->facts, "pid", json_integer(letter->pid));
        if (letter_announces_start(letter) && getpgid(letter->pid) >= 0)
            process->unchecked_reason =
                formatted("it is still running; see dustpan snapshot %d", letter->pid);
    }
}

/* Each program announces its start. That stands only if nothing more comes from its process. */
static struct report read_letters(const struct inbox *inbox, pid_t launched)
{
    LIST(const struct letter *) sorted = {0};
    FOR_EACH_ITEM(letter, inbox->letters)
        LIST_ADD(sorted, letter);
    LIST_SORT(sorted, compare_letters);
    struct report report = {0};
    for (int others = 0; others <= 1; others++)
        for (size_t at = 0; at < sorted.count; at++) {
            const struct letter *letter = sorted.items[at];
            bool last = at + 1 == sorted.count || sorted.items[at + 1]->pid != letter->pid;
            if ((letter->pid != launched) == others && (last || !letter_announces_start(letter)))
                add_letter(&report, letter);
        }
    free(sorted.items);
    return report;
}

static void add_silent_program(struct report *report, const struct invocation *invocation,
                               pid_t pid)
{
    json_t *command = json_array();
    for (size_t at = 0; at < invocation->operand_count; at++)
        json_array_append_new(command, json_string(printable(invocation->operands[at])));
    struct process silent = {
        .pid = pid,
        .program = printable(basename(invocation->operands[0])),
        .unchecked_reason = "the library never started in it",
    };
    silent.facts = json_pack("{ss si ss ss so}", "mode", invocation->command->name, "pid", pid,
                             "event", "start", "program", silent.program, "command", command);
    LIST_ADD(report->processes, silent);
    report->processes.items[report->processes.count - 1] = report->processes.items[0];
    report->processes.items[0] = silent;
}

struct report gather(const struct invocation *invocation, const struct inbox *inbox,
                     struct ending ending)
{
    struct report report = read_letters(inbox, ending.pid);
    if (!report.processes.count || report.processes.items->pid != ending.pid)
        add_silent_program(&report, invocation, ending.pid);
    struct process *program = report.processes.items;
    if (program->unchecked_reason && WIFSIGNALED(ending.status) &&
        !json_integer_value(json_object_get(program->facts, "signal")))
        program->unchecked_reason =
            formatted("it was killed by signal %d (%s) before it could report",
                      WTERMSIG(ending.status), strsignal(WTERMSIG(ending.status)));
    return report;
}
