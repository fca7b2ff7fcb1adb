#include "preload/report/writer.h"

#include "heap/os/clock.h"
#include "heap/os/sys.h"
#include "preload/report/protocol.h"

#include <string.h>

enum { PIECE_LIMIT = 512 };

static struct datagram buffer BULKY;
static size_t used;
static int destination;
static long failure;

void writer_begin(int fd, uint64_t token)
{
    destination = fd;
    buffer.token = token;
    buffer.flags = DATAGRAM_FIRST;
    used = 0;
    failure = 0;
}

static void flush(void)
{
    if (!failure && buffer.token)
        failure = sys_write_all(destination, &buffer, offsetof(struct datagram, text) + used);
    else if (!failure)
        failure = sys_write_all(destination, buffer.text, used);
    buffer.flags = 0;
    used = 0;
}

long writer_end(void)
{
    buffer.flags |= DATAGRAM_LAST;
    flush();
    return failure;
}

static char *room(void)
{
    if (sizeof buffer.text - used < PIECE_LIMIT)
        flush();
    return buffer.text + used;
}

void writer_format(const char *format, ...)
{
    struct text text = {room(), PIECE_LIMIT, 0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    used += text.length;
}

void writer_milliseconds(const char *key, uint64_t nanoseconds)
{
    writer_format(", \"%s\": %lu.%06lu", key, nanoseconds / MILLISECOND, nanoseconds % MILLISECOND);
}

/* The length of the well-formed UTF-8 character here, or 0. */
static size_t character_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~((unsigned)*at << 24));
    if (length < 2 || length > 4)
        return 0;
    uint32_t code = *at & 0x7fU >> length;
    for (size_t index = 1; index < length; index++) {
        if ((at[index] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[index] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length : 0;
}

void writer_string(const char *string)
{
    writer_format(string ? "\"" : "null");
    if (!string)
        return;
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        size_t length = character_length(at);
        if (!length || *at < ' ' || *at == '"' || *at == '\\' || *at == '<' || *at == 0x7f) {
            writer_format("\\u%04x", length ? *at : 0xfffdU);
            at++;
        } else {
            memcpy(room(), at, length);
            used += length;
            at += length;
        }
    }
    writer_format("\"");
}
