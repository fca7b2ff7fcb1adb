#include "heap/os/proc.h"
#include "tests/unit/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LINE_COUNT = 300, LONGEST_WHOLE_LINE = PAGE_BYTES };

static int file_holding(const char *bytes, size_t count)
{
    int fd = memfd_create("lines", 0);
    assert_int_equal(pwrite(fd, bytes, count, 0), count);
    return fd;
}

struct lines {
    size_t lengths[LINE_COUNT];
    size_t seen;
};

static int letter_of(size_t line)
{
    return 'a' + (int)(line % 26);
}

static void check_line(const char *line, void *context)
{
    struct lines *lines = context;
    assert_true(lines->seen < LINE_COUNT);
    size_t length = lines->lengths[lines->seen];
    assert_in_range(strlen(line), size_min(length, LONGEST_WHOLE_LINE), length);
    assert_true(bytes_all_are(line, strlen(line), letter_of(lines->seen++)));
}

TEST(proc_splits_lines_of_any_length)
{
    static char contents[LINE_COUNT * 8 * PAGE_BYTES];
    struct lines lines = {0};
    size_t size = 0;
    for (size_t line = 0; line < LINE_COUNT; line++) {
        lines.lengths[line] = random_below((size_t)1 << random_below(16));
        memset(contents + size, letter_of(line), lines.lengths[line]);
        size += lines.lengths[line];
        contents[size++] = '\n';
    }
    int fd = file_holding(contents, size);
    assert_int_equal(proc_each_line(fd, check_line, &lines), 0);
    assert_int_equal(lines.seen, LINE_COUNT);
    assert_int_equal(fcntl(fd, F_GETFD), -1);
    assert_int_equal(proc_each_line(proc_open("self/absent"), check_line, &lines), -ENOENT);
}

static uint64_t number_in(const char *contents, const char *prefix)
{
    return proc_number_after(file_holding(contents, strlen(contents)), prefix, 999);
}

TEST(proc_finds_the_first_number_after_a_prefix)
{
    assert_int_equal(number_in("NoSigQ: 1\nSigQ:\t12/63\nSigQ: 5\n", "SigQ:"), 12);
    assert_int_equal(number_in("Seccomp:\t0\n", "Seccomp:"), 0);
    assert_int_equal(number_in("Seccomp:\t2\n", "Seccomp_filters:"), 999);
    assert_int_equal(number_in("max 100000\n", ""), 999);
    assert_int_equal(number_in("limit: max\n", "limit:"), 999);
    assert_int_equal(number_in("", ""), 999);
    assert_int_equal(proc_number_after(proc_open("self/status"), "Pid:", 0), getpid());
}

static void note_descriptor(int number, int directory, void *seen)
{
    if (number != directory && number < 1000)
        ((bool *)seen)[number] = true;
}

TEST(proc_lists_every_numbered_entry)
{
    for (int fd = 100; fd < 1000; fd += 2)
        assert_int_equal(dup2(STDERR_FILENO, fd), fd);
    bool seen[1000] = {0};
    assert_int_equal(proc_each_number("self/fd", note_descriptor, seen), 0);
    for (int fd = 0; fd < 1000; fd++)
        assert_int_equal(seen[fd], fcntl(fd, F_GETFD) >= 0);
}
