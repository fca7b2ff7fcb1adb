#include "cli/commands/commands.h"
#include "cli/help.h"
#include "preload/options/spelling.h"

#include <fcntl.h>
#include <unistd.h>

#define PROGRAM "[--] PROGRAM [ARG...]"

const struct command commands[] = {
    {"run", PROGRAM, "Reclaim what the program leaks. Silent; the program keeps this pid.", FOR_RUN,
     true, command_run},
    {"leaks", PROGRAM, "Report leaks with their stacks. Nothing unfreed is reclaimed.", FOR_LEAKS,
     true, command_leaks},
    {"assess", PROGRAM,
     "Say whether the program would be safe under a collector, and at what cost.", FOR_ASSESS, true,
     command_assess},
    {"stats", "PID", "Show the heap and collections of a running process.", FOR_ASK, false,
     command_stats},
    {"collect", "PID", "Make a running process collect now.", FOR_ASK, false, command_collect},
    {"snapshot", "PID", "Report a running process's leaks, and what holds the rest of its heap.",
     FOR_SNAPSHOT, false, command_snapshot},
    {"report", "FILE...", "Merge, compare and render saved reports.", FOR_REPORT, false,
     command_report},
    {"doctor", "", "Say what this kernel and sandbox allow, and what follows.", 0, false,
     command_doctor},
};

const size_t command_count = COUNT_OF(commands);

static const struct command *find_command(const char *name)
{
    const struct command *nearest = commands;
    size_t least = SIZE_MAX;
    for (const struct command *command = commands; command < commands + command_count; command++) {
        size_t distance = spelling_distance(name, command->name, strlen(command->name));
        if (distance < least) {
            least = distance;
            nearest = command;
        }
    }
    if (least > 2)
        fail("unknown command %s; to run a program, use: dustpan run [OPTIONS] " PROGRAM, name);
    if (least > 0)
        fail("unknown command %s; did you mean %s?", name, nearest->name);
    return nearest;
}

static void print_help(const char *topic)
{
    if (!topic)
        help_print_overview(stdout);
    else if (strcmp(topic, "markdown") == 0)
        help_print_markdown();
    else if (strcmp(topic, "manual") == 0)
        help_print_manual();
    else if (strcmp(topic, "completion") == 0)
        help_print_completion();
    else
        help_print_command(find_command(topic));
}

/* Otherwise a report could get the number of a closed stream, and that stream's text. The program
 * still finds them closed. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int count, char **arguments)
{
    occupy_closed_streams();
    if (count < 2) {
        help_print_overview(stderr);
        return STATUS_FAILED;
    }
    const char *word = arguments[1] + strspn(arguments[1], "-");
    int status = EXIT_SUCCESS;
    if (strcmp(word, "help") == 0 || strcmp(word, "h") == 0) {
        print_help(arguments[2]);
    } else if (strcmp(word, "version") == 0) {
        puts("dustpan " DUSTPAN_VERSION);
    } else {
        const struct command *command = find_command(arguments[1]);
        status = command->run(arguments_parse(command, arguments + 2));
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write to standard output");
    return status;
}
