#include "cli/launch/input.h"

#include "cli/launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PIECE_BYTES = 64 * KIB, BACKGROUND_WAIT_MILLISECONDS = 100 };

struct recording_state {
    bool ended; /* the first run was given the end of the input */
    int error;
};

static bool write_all(int fd, const char *bytes, size_t length)
{
    for (ssize_t put = 0; length; bytes += put, length -= (size_t)put)
        if ((put = write(fd, bytes, length)) < 0)
            return false;
    return true;
}

/* What is typed while the job is in the background is the shell's. */
static ssize_t read_piece(char piece[static PIECE_BYTES])
{
    for (;;) {
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
        ssize_t got = read(STDIN_FILENO, piece, PIECE_BYTES);
        pid_t foreground = got < 0 && errno == EIO ? tcgetpgrp(STDIN_FILENO) : 0;
        if (foreground > 0 && foreground != getpgrp())
            poll(NULL, 0, BACKGROUND_WAIT_MILLISECONDS);
        else if (got >= 0 || errno != EAGAIN)
            return got;
    }
}

static _Noreturn void record(const struct input *input, int to_program)
{
    /* The program may outlive a signal to the whole job, and go on reading. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    close(STDOUT_FILENO);
    char piece[PIECE_BYTES];
    for (ssize_t got; (got = read_piece(piece)) > 0;) {
        if (!input->state->error && !write_all(input->recording, piece, (size_t)got))
            input->state->error = errno;
        if (!write_all(to_program, piece, (size_t)got))
            _exit(EXIT_SUCCESS);
    }
    input->state->ended = true;
    _exit(EXIT_SUCCESS);
}

static int open_recording(void)
{
    const char *folder = getenv("TMPDIR") ?: "/tmp";
    char *path = formatted("%s/dustpan-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        fail("cannot keep standard input for --compare in %s: %s", folder, strerror(errno));
    unlink(path);
    return fd;
}

static void read_from(struct pipe pipe)
{
    dup2(pipe.reader, STDIN_FILENO);
    close(pipe.reader);
    close(pipe.writer);
}

struct input input_record(void)
{
    struct input input = {.start = lseek(STDIN_FILENO, 0, SEEK_CUR)};
    struct stat status = {0};
    fstat(STDIN_FILENO, &status);
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode) && !isatty(STDIN_FILENO))
        return input;
    input.recording = open_recording();
    input.state =
        mmap(NULL, sizeof *input.state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    must_have(input.state == MAP_FAILED ? NULL : input.state);
    struct pipe pipe = child_pipe();
    input.recorder = child_start();
    if (input.recorder == 0) {
        close(pipe.reader);
        record(&input, pipe.writer);
    }
    read_from(pipe);
    return input;
}

int input_stop(const struct input *input)
{
    if (!input->recorder)
        return 0;
    /* With SIGCHLD ignored, one that ended early is gone, and its pid may be another's. */
    if (waitpid(input->recorder, NULL, WNOHANG) == 0) {
        kill(input->recorder, SIGKILL);
        waitpid(input->recorder, NULL, 0);
    }
    return input->state->error;
}

static _Noreturn void play(const struct input *input, struct pipe pipe)
{
    close(pipe.reader);
    close(STDOUT_FILENO);
    for (off_t offset = 0; sendfile(pipe.writer, input->recording, &offset, PIECE_BYTES) > 0;)
        ;
    /* An input that stayed open does so again, until nobody reads it. */
    if (!input->state->ended)
        poll(&(struct pollfd){pipe.writer, 0, 0}, 1, -1);
    _exit(EXIT_SUCCESS);
}

void input_replay(const struct input *input)
{
    if (!input->recorder) {
        lseek(STDIN_FILENO, input->start, SEEK_SET);
        return;
    }
    /* The player is a grandchild, so that the program finds no child that it did not start. */
    struct pipe pipe = child_pipe();
    pid_t between = child_start();
    if (between == 0 && fork() == 0)
        play(input, pipe);
    if (between == 0)
        _exit(EXIT_SUCCESS);
    waitpid(between, NULL, 0);
    read_from(pipe);
}
