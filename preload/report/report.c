#include "preload/report/report.h"

#include "heap/os/message.h"
#include "heap/os/sys.h"
#include "preload/options/options.h"
#include "preload/report/output_file.h"
#include "preload/report/page.h"
#include "preload/report/record.h"
#include "preload/report/summary.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* A command that is stopped must not hold the program for ever. */
enum { SEND_PATIENCE_SECONDS = 20 };

enum { JSON, HTML, FORMAT_COUNT };

static struct output_file files[FORMAT_COUNT];
static struct kept_fd launcher;
/* Many programs close standard error on their way out. */
static struct kept_fd first_stderr;
/* A check opens files, and a program that leaks memory may well have used up its descriptors. */
static struct kept_fd spares[3];
static bool finished;

/* Stands until the real report replaces it, so that a process that is killed outright is not
 * taken for one without leaks. */
static const struct record unfinished = {
    .event = "start",
    .survey = &(const struct survey){.unchecked_reason = "it has not ended, was killed by SIGKILL, "
                                                         "or became a program without dustpan"},
};

static bool is_owner(void)
{
    return options.owner == (uint64_t)sys(SYS_getpid);
}

static long connect_to(uint64_t token)
{
    long fd = sys(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fd;
    struct sockaddr_un address;
    socklen_t length = protocol_address(token, &address);
    struct timeval patience = {.tv_sec = SEND_PATIENCE_SECONDS};
    sys(SYS_setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    long result = sys(SYS_connect, fd, &address, length);
    if (result < 0)
        sys(SYS_close, fd);
    return result < 0 ? result : fd;
}

static bool send_to_launcher(const struct record *record)
{
    if (!options.channel)
        return false;
    if (kept_fd_get(&launcher) < 0 && !kept_fd_adopt(&launcher, connect_to(options.channel), true))
        return false;
    return record_write(record, launcher.fd, options.channel) == 0;
}

/* A stream cannot be rewritten, so it gets the last report only. */
static void save(const struct record *record, bool last)
{
    for (size_t format = 0; format < FORMAT_COUNT; format++) {
        bool emptied = output_file_empty(&files[format]);
        int fd = output_file_get(&files[format]);
        if (fd < 0 || !(emptied || last))
            continue;
        long result = format == HTML ? page_write(record, fd) : record_write(record, fd, 0);
        output_file_check(&files[format], result);
    }
}

static void keep_spares(void)
{
    for (size_t index = 0; index < COUNT_OF(spares); index++)
        kept_fd_adopt(&spares[index], sys(SYS_memfd_create, "dustpan", MFD_CLOEXEC), false);
}

void report_start(void)
{
    if (options.mode != MODE_RUN)
        keep_spares();
    record_start();
    output_file_start(&files[JSON], options.json);
    output_file_start(&files[HTML], options.html);
    if (send_to_launcher(&unfinished))
        return;
    if (is_owner())
        save(&unfinished, false);
    if (is_owner() && options.mode != MODE_RUN)
        kept_fd_adopt(&first_stderr, sys(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, 0), true);
}

void report_after_fork(void)
{
    finished = false;
    for (size_t format = 0; format < FORMAT_COUNT; format++)
        output_file_after_fork(&files[format]);
    /* It would keep a pipe open behind a daemon. */
    kept_fd_close(&first_stderr);
    send_to_launcher(&unfinished);
}

void report_before_confinement(void)
{
    for (size_t format = 0; format < FORMAT_COUNT; format++)
        files[format].confined = true;
    if (!options.channel)
        save(&unfinished, false);
}

void report_around_exec(bool before)
{
    for (size_t format = 0; format < FORMAT_COUNT; format++)
        output_file_bequeath(&files[format], before);
}

bool report_is_wanted(void)
{
    return options.mode != MODE_RUN || files[JSON].pattern || files[HTML].pattern ||
           options.channel;
}

static void print(const struct survey *survey)
{
    int fd = kept_fd_get(&first_stderr);
    if (fd < 0 && message_reaches_stderr())
        fd = STDERR_FILENO;
    if (fd >= 0 && (is_owner() || summary_has_news(survey)))
        summary_print(survey, fd);
}

void report_hidden_before_exec(void)
{
    struct survey survey = survey_take(SURVEY_ABSORBED, NULL);
    if (!send_to_launcher(&(struct record){"exec", 0, &survey}))
        print(&survey);
    survey_release();
}

unsigned report_finish(int signal, const struct live_state *caller)
{
    if (finished)
        return 0;
    finished = true;
    for (size_t index = 0; index < COUNT_OF(spares); index++)
        kept_fd_close(&spares[index]);
    bool hunting = options.mode != MODE_RUN;
    struct survey survey = survey_take(hunting ? SURVEY_LEAKS : SURVEY_ABSORBED, caller);
    struct record record = {signal ? "signal" : "exit", signal, &survey};
    if (!send_to_launcher(&record)) {
        save(&record, true);
        if (hunting)
            print(&survey);
    }
    survey_release();
    bool fails = survey.assessment ? assessment_fails(survey.assessment)
                                   : survey_leaked_bytes(&survey) > options.threshold;
    return is_owner() && fails ? options.error_exitcode : 0;
}

void report_answer(enum request_kind kind, uint64_t token, const struct live_state *caller)
{
    bool snapshot = kind == REQUEST_SNAPSHOT;
    struct survey survey = survey_take(snapshot ? SURVEY_EVERYTHING : SURVEY_ABSORBED, caller);
    long fd = connect_to(token);
    if (fd >= 0) {
        record_write(&(struct record){snapshot ? "snapshot" : "stats", 0, &survey}, (int)fd, token);
        sys(SYS_close, fd);
    }
    survey_release();
}
