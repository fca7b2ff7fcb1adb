#include "cli/launch/reruns.h"

#include "cli/assessment/figures.h"
#include "cli/launch/child.h"
#include "cli/launch/input.h"
#include "cli/launch/preload.h"
#include "cli/launch/program.h"
#include "heap/os/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* A rerun has hung once it has taken this many times as long as the first run, plus the grace. */
enum { PATIENCE_FACTOR = 5, GRACE_SECONDS = 5 };

#define FNV_BASIS 0xcbf29ce484222325
#define FNV_PRIME 0x100000001b3

struct rerun {
    pid_t pid; /* also that of its process group */
    struct pipe gate;
    int output;
    uint64_t hash; /* FNV-1a, of the output so far */
    int status;
    bool timed_out;
    double seconds;
    long peak_bytes;
};

struct reruns {
    struct input input;
    struct inbox inbox;
    struct rerun glibc;
    struct rerun ignore;
    uint64_t first_began;
};

static void export_ignoring(const struct invocation *given, uint64_t channel)
{
    struct invocation run = {.command = &(struct command){.name = "run"}};
    FOR_EACH_ITEM(setting, given->settings)
        if (setting->spec->users & POLICY)
            LIST_ADD(run.settings, *setting);
    LIST_ADD(run.settings, (struct setting){option_find("free", FOR_RUN, "", NULL), "ignore"});
    preload_export(&run, channel);
}

/* `channel` is 0 for the run on glibc. */
static struct rerun prepare(const struct invocation *invocation, const char *path,
                            const struct input *input, uint64_t channel)
{
    struct pipe output = child_pipe();
    struct rerun rerun = {.gate = child_pipe(), .output = output.reader, .hash = FNV_BASIS};
    rerun.pid = child_start();
    if (rerun.pid) {
        close(output.writer);
        close(rerun.gate.reader);
        fcntl(rerun.output, F_SETFL, O_NONBLOCK);
        return rerun;
    }
    /* Away from the terminal, and in a group that can be ended as one. */
    setsid();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(output.writer, STDOUT_FILENO);
    close(output.writer);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    if (channel)
        export_ignoring(invocation, channel);
    else
        preload_remove();
    if (read(rerun.gate.reader, &(char){0}, 1) != 1)
        _exit(STATUS_FAILED);
    input_replay(input);
    program_execute(path, invocation->operands);
}

struct reruns *reruns_prepare(const struct invocation *invocation, const char *path)
{
    struct reruns *reruns = NEW(struct reruns, 1);
    reruns->input = input_record();
    reruns->inbox = inbox_open();
    reruns->glibc = prepare(invocation, path, &reruns->input, 0);
    reruns->ignore = prepare(invocation, path, &reruns->input, reruns->inbox.token);
    reruns->first_began = clock_now();
    return reruns;
}

/* One read takes all that a pipe holds, at the largest size that a program can give it. */
static void hash_output(struct rerun *rerun)
{
    static uint8_t piece[MIB];
    ssize_t got = read(rerun->output, piece, sizeof piece);
    for (ssize_t at = 0; at < got; at++)
        rerun->hash = (rerun->hash ^ piece[at]) * FNV_PRIME;
    if (got == 0) {
        close(rerun->output);
        rerun->output = -1;
    }
}

static int take_interruption(int signals)
{
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof info) == sizeof info)
        if (child_is_interruption((int)info.ssi_signo))
            return (int)info.ssi_signo;
    return 0;
}

/* It is left unreaped, so that its pid goes on naming the group. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

/* Returns the signal that interrupted it, or 0. Nothing of its group is left afterwards. */
static int measure(struct rerun *rerun, struct inbox *inbox, uint64_t patience)
{
    int signals = child_watch_signals();
    int interruption = take_interruption(signals);
    uint64_t began = clock_now();
    bool released = !interruption && write(rerun->gate.writer, "", 1) == 1;
    while (released && !interruption && !rerun->timed_out && !has_ended(rerun->pid)) {
        struct pollfd sources[] = {
            {signals, POLLIN, 0}, {rerun->output, POLLIN, 0}, {inbox->fd, POLLIN, 0}};
        struct timespec left = clock_timespec(size_minus(began + patience, clock_now()));
        ppoll(sources, COUNT_OF(sources), &left, NULL);
        hash_output(rerun);
        inbox_receive(inbox);
        interruption = take_interruption(signals);
        rerun->timed_out = clock_now() - began >= patience;
    }
    rerun->seconds = (double)(clock_now() - began) / (double)SECOND;
    /* One that was never released may not have its group yet. */
    kill(rerun->pid, SIGKILL);
    kill(-rerun->pid, SIGKILL);
    struct rusage usage = {0};
    wait4(rerun->pid, &rerun->status, 0, &usage);
    rerun->peak_bytes = usage.ru_maxrss * (long)KIB;
    hash_output(rerun);
    close(signals);
    return interruption;
}

static json_t *describe(const struct rerun *rerun)
{
    int signal = WIFSIGNALED(rerun->status) ? WTERMSIG(rerun->status) : 0;
    return json_pack("{sf sI si si sb}", "seconds", rerun->seconds, "peak_memory_bytes",
                     (json_int_t)rerun->peak_bytes, "status",
                     signal ? 128 + signal : WEXITSTATUS(rerun->status), "signal", signal,
                     "timed_out", rerun->timed_out);
}

/* The figures are those of the process with the largest heap, and null if none got to report. */
static json_t *describe_ignoring(const struct rerun *rerun, const struct inbox *inbox)
{
    json_t *run = describe(rerun);
    json_object_update_new(run, json_pack("{sn sn}", "gc_time_percent", "peak_heap_bytes"));
    FOR_EACH_ITEM(letter, inbox->letters) {
        json_t *report = json_loadb(letter->text, letter->length, 0, NULL);
        if (!letter_announces_start(letter) &&
            figure(report, "gc.peak_heap_bytes") > figure(run, "peak_heap_bytes")) {
            double paused_seconds = figure(report, "gc.pause_total_ms") / 1000;
            json_object_set_new(run, "gc_time_percent",
                                json_real(100 * paused_seconds / rerun->seconds));
            json_object_set(run, "peak_heap_bytes", figure_at(report, "gc.peak_heap_bytes"));
        }
        json_decref(report);
    }
    return run;
}

/* A rerun would not be ended from outside as this one was. */
static bool was_cut_short(const struct ending *first)
{
    int signal = WIFSIGNALED(first->status) ? WTERMSIG(first->status) : 0;
    return first->interrupted || child_is_interruption(signal) || signal == SIGKILL ||
           signal == SIGPIPE;
}

json_t *reruns_compare(struct reruns *reruns, struct ending *first)
{
    uint64_t patience =
        PATIENCE_FACTOR * (clock_now() - reruns->first_began) + GRACE_SECONDS * SECOND;
    int error = input_stop(&reruns->input);
    if (error || was_cut_short(first)) {
        complain("nothing was compared: %s",
                 error ? formatted("cannot keep standard input: %s", strerror(error))
                       : "the run was cut short");
        return NULL;
    }
    if (isatty(STDERR_FILENO))
        complain("running the program twice more, to compare");
    const struct rerun *glibc = &reruns->glibc;
    const struct rerun *ignore = &reruns->ignore;
    int interruption = measure(&reruns->glibc, &reruns->inbox, patience)
                           ?: measure(&reruns->ignore, &reruns->inbox, patience);
    inbox_close(&reruns->inbox);
    if (interruption) {
        complain("nothing was compared: a rerun was interrupted");
        first->interrupted = true;
        first->status = W_EXITCODE(0, interruption);
        return NULL;
    }
    bool finished = !glibc->timed_out && !ignore->timed_out;
    return json_pack("{so so sb sb}", "glibc", describe(glibc), "ignore",
                     describe_ignoring(ignore, &reruns->inbox), "output_matched",
                     finished && glibc->hash == ignore->hash, "status_matched",
                     finished && glibc->status == ignore->status);
}
