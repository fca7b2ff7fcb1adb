#include "preload/options/values.h"

#include "preload/options/spelling.h"

#include <limits.h>
#include <string.h>

/* More than any address space holds, and far from overflow. */
#define SIZE_LIMIT ((size_t)1 << 56)

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_word(const char *typed, const char *word)
{
    return spelling_distance(typed, word, strlen(word)) == 0;
}

/* Reads digits with an optional fraction, and returns the rest less its leading blanks, or NULL.
 * strtod would follow the program's locale. */
static const char *read_decimal(const char *at, double *number)
{
    if (!is_digit(at[*at == '.']))
        return NULL;
    double digits = 0;
    double divisor = 1;
    for (; is_digit(*at); at++)
        digits = digits * 10 + (*at - '0');
    if (*at == '.')
        for (at++; is_digit(*at); at++)
            if (divisor < 1e15) {
                digits = digits * 10 + (*at - '0');
                divisor *= 10;
            }
    *number = digits / divisor;
    return at + strspn(at, " ");
}

bool parse_flag(const struct option_spec *spec, const char *value, void *field, struct text *advice)
{
    (void)spec;
    if (*value) {
        text_format(advice, "it takes no value");
        return false;
    }
    *(bool *)field = true;
    return true;
}

bool parse_choice(const struct option_spec *spec, const char *value, void *field,
                  struct text *advice)
{
    const char *nearest = spec->form;
    size_t least = SIZE_MAX;
    const char *choice = spec->form;
    for (unsigned index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        size_t distance = spelling_distance(value, choice, length);
        if (distance == 0) {
            *(unsigned *)field = index;
            return true;
        }
        if (distance < least) {
            least = distance;
            nearest = choice;
        }
        choice += length + (choice[length] == '|');
    }
    text_format(advice, "expected %s; did you mean %.*s?", spec->form, (int)strcspn(nearest, "|"),
                nearest);
    return false;
}

static void advise_size(const char *value, const char *unit, char letter, struct text *advice)
{
    text_format(advice, "expected a size in bytes or with k, m, g or t");
    if (unit && !strpbrk(unit, "0123456789%"))
        text_format(advice, "; did you mean %.*s%c?", (int)strspn(value, "0123456789."), value,
                    letter);
    else
        text_format(advice, ", such as 64m");
}

bool parse_size(const struct option_spec *spec, const char *value, void *field, struct text *advice)
{
    (void)spec;
    static const char letters[] = "kmgt";
    double number = 0;
    const char *unit = read_decimal(value, &number);
    const char *letter = unit && *unit ? strchr(letters, *unit | ' ') : NULL;
    const char *rest = letter ? unit + 1 : unit;
    if (!rest || !(!*rest || is_word(rest, "b") || (letter && is_word(rest, "ib")))) {
        advise_size(value, unit, *(letter ? letter : "m"), advice);
        return false;
    }
    if (letter)
        number *= (double)((size_t)1 << 10 * (letter - letters + 1));
    if (number > (double)SIZE_LIMIT) {
        text_format(advice, "too large; the most is %zut", SIZE_LIMIT >> 40);
        return false;
    }
    if (!letter && number != (double)(size_t)number) {
        advise_size(value, unit, 'g', advice);
        return false;
    }
    *(size_t *)field = (size_t)number;
    return true;
}

bool parse_size_or_auto(const struct option_spec *spec, const char *value, void *field,
                        struct text *advice)
{
    if (!is_word(value, "auto"))
        return parse_size(spec, value, field, advice);
    *(size_t *)field = SIZE_MAX;
    return true;
}

bool parse_share(const struct option_spec *spec, const char *value, void *field,
                 struct text *advice)
{
    struct option_share share = {0};
    if (strchr(value, '%')) {
        double percent = 0;
        const char *unit = read_decimal(value, &percent);
        if (!unit || !is_word(unit, "%") || percent < 1 || percent > 100 ||
            percent != (unsigned)percent) {
            text_format(advice, "expected a whole share from 1%% to 100%%, or a size such as 64m");
            return false;
        }
        share.percent = (unsigned)percent;
    } else if (!is_word(value, "auto") && !parse_size(spec, value, &share.bytes, advice)) {
        return false;
    }
    *(struct option_share *)field = share;
    return true;
}

static bool read_whole(const char *at, uint64_t *number)
{
    *number = 0;
    do {
        if (!is_digit(*at) || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *at - '0', number))
            return false;
    } while (*++at);
    return true;
}

bool parse_count(const struct option_spec *spec, const char *value, void *field,
                 struct text *advice)
{
    (void)spec;
    uint64_t number = 0;
    if (!read_whole(value, &number)) {
        text_format(advice, "expected a whole number, such as 100");
        return false;
    }
    *(uint64_t *)field = number;
    return true;
}

static bool parse_between(unsigned least, unsigned most, const char *value, unsigned *field,
                          struct text *advice)
{
    uint64_t number = 0;
    if (!read_whole(value, &number) || number < least || number > most) {
        text_format(advice, "expected a whole number from %u to %u", least, most);
        return false;
    }
    *field = (unsigned)number;
    return true;
}

bool parse_age(const struct option_spec *spec, const char *value, void *field, struct text *advice)
{
    (void)spec;
    return parse_between(1, 15, value, field, advice);
}

bool parse_depth(const struct option_spec *spec, const char *value, void *field,
                 struct text *advice)
{
    (void)spec;
    return parse_between(1, DEPTH_LIMIT, value, field, advice);
}

bool parse_status(const struct option_spec *spec, const char *value, void *field,
                  struct text *advice)
{
    (void)spec;
    return parse_between(0, 255, value, field, advice);
}

static bool parse_amount(const char *unit_name, unsigned most, const char *value, double *field,
                         struct text *advice)
{
    double number = 0;
    const char *unit = read_decimal(value, &number);
    if (!unit || (*unit && !is_word(unit, unit_name)) || !(number > 0 && number <= most)) {
        text_format(advice, "expected a number above 0 and at most %u, such as 5 or 0.5%s", most,
                    unit_name);
        return false;
    }
    *field = number;
    return true;
}

bool parse_milliseconds(const struct option_spec *spec, const char *value, void *field,
                        struct text *advice)
{
    (void)spec;
    if (is_word(value, "auto")) {
        *(double *)field = 0;
        return true;
    }
    return parse_amount("ms", 3600 * 1000, value, field, advice);
}

bool parse_seconds(const struct option_spec *spec, const char *value, void *field,
                   struct text *advice)
{
    (void)spec;
    return parse_amount("s", 1000 * 1000, value, field, advice);
}

bool parse_percent(const struct option_spec *spec, const char *value, void *field,
                   struct text *advice)
{
    (void)spec;
    return parse_amount("%", 100, value, field, advice);
}

bool parse_path(const struct option_spec *spec, const char *value, void *field, struct text *advice)
{
    (void)spec;
    if (!*value || strlen(value) >= PATH_MAX) {
        text_format(advice, "expected a name of 1 to %d bytes", PATH_MAX - 1);
        return false;
    }
    *(const char **)field = value;
    return true;
}

bool parse_names(const struct option_spec *spec, const char *value, void *field,
                 struct text *advice)
{
    struct option_list *list = field;
    if (list->count == OPTION_LIST_LIMIT) {
        text_format(advice, "it may be given at most %d times", OPTION_LIST_LIMIT);
        return false;
    }
    if (!parse_path(spec, value, &list->items[list->count], advice))
        return false;
    list->count++;
    return true;
}
