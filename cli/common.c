#include "cli/common.h"

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <wchar.h>
#include <wctype.h>

void *must_have(void *allocated)
{
    if (allocated)
        return allocated;
    fputs("dustpan: out of memory\n", stderr);
    exit(STATUS_FAILED);
}

static __attribute__((format(printf, 1, 0))) char *format_list(const char *format,
                                                               va_list arguments)
{
    char *text = NULL;
    return must_have(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *formatted(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "dustpan: %s\n", printable(format_list(format, arguments)));
    va_end(arguments);
}

void fail_with(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain("%s", format_list(format, arguments));
    va_end(arguments);
    exit(status);
}

void *list_make_room(void *items, size_t count, size_t item_bytes)
{
    if (count & (count - 1))
        return items;
    return must_have(reallocarray(items, size_max(2 * count, 1), item_bytes));
}

int compare_strings(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : COMPARE(a != NULL, b != NULL);
}

const char *printable(const char *text)
{
    size_t at = 0;
    while (text[at] >= ' ' && text[at] <= '~')
        at++;
    if (!text[at])
        return text;
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    char *copy = must_have(strdup(text));
    for (size_t end = strlen(copy); at < end;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, copy + at, end - at, &(mbstate_t){0});
        if (length <= end - at && iswprint((wint_t)character))
            at += length;
        else
            copy[at++] = '?';
    }
    uselocale(before);
    return copy;
}

char *read_input(const char *path, const char *what, size_t limit, size_t *length)
{
    FILE *file = fopen(path, "re");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        fail("cannot read %s %s: %s", what, path, strerror(errno));
    char *text = NULL;
    FILE *copy = must_have(open_memstream(&text, length));
    char piece[64 * KIB];
    for (size_t got, total = 0; (got = fread(piece, 1, sizeof piece, file));) {
        if ((total += got) > limit || (size_t)status.st_size > limit)
            fail("%s %s is larger than the limit of %zu MiB", what, path, limit / MIB);
        if (memchr(piece, '\0', got))
            fail("%s %s is not UTF-8 text: it has a zero byte", what, path);
        must_have(fwrite(piece, 1, got, copy) == got ? copy : NULL);
    }
    if (ferror(file))
        fail("cannot read %s %s: %s", what, path, strerror(errno));
    fclose(file);
    fclose(copy);
    return must_have(text);
}

const char *skip_byte_order_mark(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}
