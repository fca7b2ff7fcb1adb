#include "tests/cli/units.h"

#include "cli/suppressions/match.h"

/* A letter is a function, and a dot any number of frames. An entry need match only a prefix. */
static bool model_matches(const char *pattern, const char *stack)
{
    if (*pattern == '.')
        return model_matches(pattern + 1, stack) || (*stack && model_matches(pattern, stack + 1));
    return !*pattern || (*pattern == *stack && model_matches(pattern + 1, stack + 1));
}

static bool entry_matches(const char *pattern, const char *stack)
{
    char buffer[256];
    struct text text = TEXT_IN(buffer);
    text_format(&text, "{\nname\nMemcheck:Leak\nfun:malloc\n");
    for (; *pattern; pattern++)
        text_format(&text, *pattern == '.' ? "..%c\n" : "fun:%c\n", *pattern);
    text_format(&text, "}\n");
    struct rules rules = {0};
    assert_null(rules_parse(&rules, "file", buffer));

    struct site site = {.amount = {1, 1}};
    for (; *stack; stack++)
        LIST_ADD(site.stack, frame_intern((struct frame){.function = (char[]){*stack, '\0'}}));
    struct report report = {.sites = {&site, 1}};
    rules_apply(&rules, &report);
    assert_int_equal(rules.items->used, report.suppressed.bytes);
    return report.suppressed.bytes;
}

static void fill(char text[static 8], const char *letters)
{
    memset(text, 0, 8);
    for (long at = random() % 8; at-- > 0;)
        text[at] = letters[(size_t)random() % strlen(letters)];
}

static void entries_match_as_the_model_does(void **state)
{
    (void)state;
    size_t matched = 0;
    srandom(2);
    for (size_t round = 0; round < 10000; round++) {
        char pattern[8];
        char stack[8];
        fill(pattern, "ab.");
        fill(stack, "ab");
        assert_int_equal(entry_matches(pattern, stack), model_matches(pattern, stack));
        matched += model_matches(pattern, stack);
    }
    assert_in_range(matched, 1000, 9000);
}

int run_suppression_tests(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(entries_match_as_the_model_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
