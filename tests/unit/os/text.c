#include "heap/os/text.h"
#include "heap/os/message.h"
#include "tests/unit/support/unit.h"

#include <limits.h>
#include <stdio.h>

#define assert_formats_like_libc(...)                     \
    do {                                                  \
        char expected[256], actual[256];                  \
        struct text text = TEXT_IN(actual);               \
        snprintf(expected, sizeof expected, __VA_ARGS__); \
        text_format(&text, __VA_ARGS__);                  \
        assert_string_equal(actual, expected);            \
        assert_int_equal(text.length, strlen(expected));  \
    } while (0)

TEST(text_formats_like_libc)
{
    assert_formats_like_libc("%d %d %ld %zu 100%%", 0, INT_MIN, LONG_MIN, SIZE_MAX);
    assert_formats_like_libc("%s|%.*s|%.*s|%c|%s", "whole", 3, "cutoff", 9, "short", 'x', "");
    for (int round = 0; round < 2000; round++) {
        uint64_t value = random_word() >> random_below(64);
        assert_formats_like_libc("%d %u %x %ld %lu %lx %03u %016lx %p", (int)value, (unsigned)value,
                                 (unsigned)value, (long)value, value, value, (unsigned)value, value,
                                 (void *)(value | 1));
    }
}

TEST(text_drops_what_does_not_fit)
{
    static const char whole[] = "name=12345, ff";
    for (size_t capacity = 1; capacity <= sizeof whole; capacity++) {
        char buffer[32];
        memset(buffer, '#', sizeof buffer);
        struct text text = {buffer, capacity, 0};
        text_format(&text, "%s=%d, %x", "name", 12345, 255);
        assert_int_equal(strlen(buffer), capacity - 1);
        assert_memory_equal(buffer, whole, capacity - 1);
        assert_true(bytes_all_are(buffer + capacity, sizeof buffer - capacity, '#'));
    }
}

TEST(text_reads_numbers_and_prefixes)
{
    const char *cursor = " \t129af-7ffc00ab 18446744073709551615 max";
    assert_int_equal(text_read_number(&cursor, 10), 129);
    assert_int_equal(text_read_number(&cursor, 16), 0xaf);
    assert_int_equal(*cursor++, '-');
    assert_int_equal(text_read_number(&cursor, 16), 0x7ffc00ab);
    assert_int_equal(text_read_number(&cursor, 10), UINT64_MAX);
    assert_int_equal(text_read_number(&cursor, 16), 0);
    assert_string_equal(cursor, "max");
    assert_string_equal(text_after("SigQ:\t3", "SigQ:"), "\t3");
    assert_null(text_after("Sig", "SigQ:"));
    assert_null(text_after("SigP:", "SigQ:"));
}

static void print_text(void *text)
{
    message_print("<%s>", (char *)text);
}

TEST(message_cannot_steer_a_terminal)
{
    assert_prints(print_text, (char[]){"a\x1b[2J\nb\x7f"}, "dustpan: <a?[2J?b?>\n");
}
