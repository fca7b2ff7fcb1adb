#include "heap/os/text.h"

#include <string.h>

void text_append(struct text *text, const char *bytes, size_t count)
{
    count = size_min(count, text->capacity - 1 - text->length);
    memcpy(text->bytes + text->length, bytes, count);
    text->length += count;
    text->bytes[text->length] = '\0';
}

static void append_number(struct text *text, uint64_t value, unsigned base, size_t width)
{
    char digits[24];
    size_t at = sizeof digits;
    do {
        digits[--at] = "0123456789abcdef"[value % base];
        value /= base;
    } while (at > 0 && (value || sizeof digits - at < width));
    text_append(text, digits + at, sizeof digits - at);
}

static void append_signed(struct text *text, int64_t value, size_t width)
{
    if (value < 0)
        text_append(text, "-", 1);
    append_number(text, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, width);
}

void text_format_list(struct text *text, const char *format, va_list arguments)
{
    for (;; format++) {
        size_t plain = strcspn(format, "%");
        text_append(text, format, plain);
        format += plain;
        if (*format++ == '\0')
            return;
        size_t width = text_read_number(&format, 10);
        size_t longest = SIZE_MAX;
        if (text_after(format, ".*")) {
            longest = (size_t)va_arg(arguments, int);
            format += 2;
        }
        bool wide = *format == 'l' || *format == 'z';
        format += wide;
        if (*format == 's') {
            const char *string = va_arg(arguments, const char *);
            text_append(text, string, strnlen(string, size_min(longest, text->capacity)));
        } else if (*format == 'c') {
            text_append(text, &(char){(char)va_arg(arguments, int)}, 1);
        } else if (*format == 'p') {
            text_append(text, "0x", 2);
            append_number(text, (uintptr_t)va_arg(arguments, void *), 16, 0);
        } else if (*format == 'd') {
            append_signed(text, wide ? va_arg(arguments, long) : va_arg(arguments, int), width);
        } else if (*format == 'u' || *format == 'x') {
            uint64_t value = wide ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned);
            append_number(text, value, *format == 'u' ? 10 : 16, width);
        } else {
            text_append(text, "%", 1);
        }
    }
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_format_list(text, format, arguments);
    va_end(arguments);
}

static unsigned digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return (unsigned)(digit - '0');
    return digit >= 'a' && digit <= 'f' ? (unsigned)(digit - 'a' + 10) : 16;
}

uint64_t text_read_number(const char **cursor, unsigned base)
{
    const char *at = *cursor;
    while (*at == ' ' || *at == '\t')
        at++;
    uint64_t value = 0;
    for (; digit_value(*at) < base; at++)
        value = value * base + digit_value(*at);
    *cursor = at;
    return value;
}

const char *text_after(const char *string, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}
