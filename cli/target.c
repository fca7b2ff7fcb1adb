#include "cli/target.h"

#include "heap/os/clock.h"
#include "heap/os/zone.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

enum { FIRST_WAIT_MILLISECONDS = 20, LONGEST_WAIT_MILLISECONDS = 250 };

static FILE *open_entry(struct target target, const char *name)
{
    int fd = openat(target.directory, name, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : must_have(fdopen(fd, "r"));
}

/* The rest of the line of `status` that starts with `key`, or "". */
static const char *status_field(struct target target, const char *key)
{
    static char line[256];
    FILE *file = open_entry(target, "status");
    const char *value = NULL;
    while (file && !value && fgets(line, sizeof line, file))
        value = text_after(line, key);
    if (file)
        fclose(file);
    return value ? value + strspn(value, " \t") : "";
}

/* A main thread that has left is a zombie while the others go on. */
static bool has_ended(struct target target)
{
    char state = *status_field(target, "State:");
    return !state || state == 'X' || (state == 'Z' && atoi(status_field(target, "Threads:")) <= 1);
}

static FILE *open_mappings(struct target target)
{
    if (*status_field(target, "State:") != 'Z')
        return open_entry(target, "maps");
    DIR *threads = fdopendir(openat(target.directory, "task", O_RDONLY | O_CLOEXEC));
    const char *other = "";
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (atoi(entry->d_name) && atoi(entry->d_name) != target.pid)
            other = formatted("task/%s/maps", entry->d_name);
    if (threads)
        closedir(threads);
    return open_entry(target, other);
}

/* The signal would kill any other process, so this must be sure: the library is mapped, has set up
 * its zone, and has its handler in place. */
static bool is_under_dustpan(struct target target)
{
    FILE *mappings = open_mappings(target);
    if (!mappings && !has_ended(target))
        fail("cannot look at process %d: %s; only its own user and root may ask, and only root if "
             "it has changed its user",
             target.pid, strerror(errno));
    bool has_library = false;
    bool has_zone = false;
    char *line = NULL;
    for (size_t room = 0; mappings && getline(&line, &room, mappings) > 0;) {
        has_library |= strstr(line, "/libdustpan") != NULL;
        has_zone |= range_has(ZONE, strtoull(line, NULL, 16));
    }
    free(line);
    if (mappings)
        fclose(mappings);
    uint64_t caught = strtoull(status_field(target, "SigCgt:"), NULL, 16);
    return has_library && has_zone && (caught & sys_signal_bit(REQUEST_SIGNAL));
}

static struct target find(long pid)
{
    struct target target = {(pid_t)pid, open(formatted("/proc/%ld", pid), O_RDONLY | O_CLOEXEC)};
    if (target.directory < 0 || has_ended(target))
        fail("there is no process %ld", pid);
    long group = atol(status_field(target, "Tgid:"));
    if (group != pid)
        fail("%ld is a thread of process %ld; ask that", pid, group);
    return target;
}

/* After `dustpan leaks PROGRAM &`, the pid that the shell gives is the launcher's. With --compare
 * it has other children too. */
static long child_if_launcher(struct target target)
{
    long child = 0;
    if (strcmp(status_field(target, "Name:"), "dustpan\n") != 0)
        return 0;
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; !child && processes && (entry = readdir(processes));) {
        struct target other = {atoi(entry->d_name), -1};
        if (other.pid)
            other.directory = openat(dirfd(processes), entry->d_name, O_RDONLY | O_CLOEXEC);
        if (other.directory < 0)
            continue;
        if (atoi(status_field(other, "PPid:")) == target.pid && is_under_dustpan(other))
            child = other.pid;
        close(other.directory);
    }
    if (processes)
        closedir(processes);
    return child;
}

/* An abstract socket is visible only in its own network namespace. */
static void share_network(struct target target)
{
    char ours[64] = "";
    char theirs[64] = "";
    if (readlink("/proc/self/ns/net", ours, sizeof ours - 1) < 0 ||
        readlinkat(target.directory, "ns/net", theirs, sizeof theirs - 1) < 0 ||
        strcmp(ours, theirs) == 0)
        return;
    if (setns(openat(target.directory, "ns/net", O_RDONLY | O_CLOEXEC), CLONE_NEWNET) != 0)
        fail("process %d is in another network namespace, and only root can follow", target.pid);
}

struct target target_open(const char *operand)
{
    char *end = NULL;
    long pid = strtol(operand, &end, 10);
    if (*end || pid <= 0 || pid > INT32_MAX)
        fail("%s is not a process id", operand);
    struct target target = find(pid);
    long child = child_if_launcher(target);
    if (child)
        target = find(child);
    if (!is_under_dustpan(target))
        fail("process %d is not running under dustpan", target.pid);
    share_network(target);
    return target;
}

static void send_request(struct target target, enum request_kind kind, uint64_t token)
{
    if (strtoull(status_field(target, "ShdPnd:"), NULL, 16) & sys_signal_bit(REQUEST_SIGNAL))
        return;
    /* It may have executed another program since it was last asked, or be on its way out. */
    if (!is_under_dustpan(target))
        return;
    siginfo_t request = {.si_signo = REQUEST_SIGNAL, .si_errno = kind, .si_code = SI_QUEUE};
    request.si_pid = getpid();
    request.si_uid = getuid();
    request.si_value.sival_ptr = (void *)token;
    long result = sys(SYS_rt_sigqueueinfo, target.pid, REQUEST_SIGNAL, &request);
    if (result < 0 && result != -ESRCH)
        fail("cannot ask process %d: %s", target.pid, strerror((int)-result));
}

static _Noreturn void give_up(struct target target, double seconds)
{
    const char *cause = "";
    if (strchr("Tt", *status_field(target, "State:")))
        cause = ": it is stopped";
    else if (!is_under_dustpan(target))
        cause = ": it is no longer running under dustpan";
    else if (atoi(status_field(target, "Seccomp:")))
        cause = ": its seccomp filter may forbid sockets";
    fail("process %d did not answer in %g seconds%s", target.pid, seconds, cause);
}

/* The library drops a request that interrupts it, so this asks until the answer begins. */
struct letter target_ask(struct target target, enum request_kind kind, double timeout_seconds)
{
    struct inbox inbox = inbox_open();
    uint64_t deadline = clock_now() + (uint64_t)(timeout_seconds * (double)SECOND);
    struct letter answer = {0};
    size_t wait = FIRST_WAIT_MILLISECONDS;
    for (bool ended = false; !answer.text && !ended;) {
        if (clock_now() > deadline)
            give_up(target, timeout_seconds);
        if (!inbox.partial.count)
            send_request(target, kind, inbox.token);
        poll(&(struct pollfd){inbox.fd, POLLIN, 0}, 1, (int)wait);
        wait = size_min(wait + wait / 4, LONGEST_WAIT_MILLISECONDS);
        ended = !inbox_receive(&inbox) && has_ended(target) && !inbox_receive(&inbox);
        FOR_EACH_ITEM(letter, inbox.letters)
            if (letter->pid == target.pid)
                answer = *letter;
    }
    close(inbox.fd);
    free(inbox.partial.items);
    free(inbox.letters.items);
    return answer;
}
