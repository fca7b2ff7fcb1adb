#include "tests/cli/units.h"

#include "preload/options/output_path.h"
#include "preload/options/parse.h"

#include <stdlib.h>
#include <string.h>

static struct options settings;
static char message[512];

static bool set(const char *name, const char *value)
{
    struct text error = TEXT_IN(message);
    const struct option_spec *spec = option_find(name, ~0U, "--", &error);
    return spec && option_set(&settings, spec, value, "--", &error);
}

static void defaults_all_parse(void **state)
{
    (void)state;
    for (size_t index = 0; index < option_spec_count; index++)
        assert_true(!*option_specs[index].initial ||
                    set(option_specs[index].name, option_specs[index].initial));
    options_set_defaults(&settings);
    assert_int_equal(settings.probation, SIZE_MAX);
    assert_int_equal(settings.tenure_age, 2);
    assert_int_equal(settings.sample, 512 * KIB);
}

static void sizes(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t bytes;
    } cases[] = {{"0", 0},          {"4096", 4096},       {"64m", 64 * MIB},
                 {"2G", 2 * GIB},   {"1.5g", 1536 * MIB}, {"8 MiB", 8 * MIB},
                 {"3kb", 3 * KIB},  {"12B", 12},          {".5k", 512},
                 {"1t", 1024 * GIB}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_true(set("max-heap", cases[index].text));
        assert_int_equal(settings.max_heap, cases[index].bytes);
    }
}

static void bad_values_change_nothing_and_give_advice(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"max-heap", "64x", "did you mean 64m?"},
        {"max-heap", "2gigs", "did you mean 2g?"},
        {"max-heap", "1.5", "did you mean 1.5g?"},
        {"max-heap", "1,5g", "such as 64m"},
        {"max-heap", "-1", "such as 64m"},
        {"max-heap", "", "such as 64m"},
        {"max-heap", "99999999999999999999999", "too large"},
        {"max-haep", "1g", "did you mean --max-heap=SIZE?"},
        {"free", "honour", "did you mean honor?"},
        {"young-size", "101%", "from 1% to 100%"},
        {"tenure-age", "16", "from 1 to 15"},
        {"pause-goal", "0", "above 0"},
        {"pause-goal", "5s", "such as 5"},
        {"torture", "18446744073709551616", "whole number"},
        {"json", NULL, "needs a value"},
    };
    options_set_defaults(&settings);
    static struct options before;
    memcpy(&before, &settings, sizeof before);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_false(set(cases[index][0], cases[index][1]));
        assert_non_null(strstr(message, cases[index][2]));
        assert_memory_equal(&settings, &before, sizeof before);
    }
}

static void untidy_list(void **state)
{
    (void)state;
    char list[] = "\xef\xbb\xbf Free = Ignore ,,\r\n--young_size=25%\r\n";
    char *name = NULL;
    char *value = NULL;
    for (char *cursor = list; option_list_next(&cursor, &name, &value);)
        assert_true(set(name, value));
    assert_int_equal(settings.free, FREE_IGNORE);
    assert_int_equal(settings.young_size.percent, 25);
}

static void any_value_survives_a_list(void **state)
{
    (void)state;
    srandom(1);
    for (size_t round = 0; round < 5000; round++) {
        char values[3][8] = {0};
        char buffer[128];
        struct text list = TEXT_IN(buffer);
        for (size_t index = 0; index < COUNT_OF(values); index++) {
            for (long at = random() % 8; at-- > 0;)
                values[index][at] = "a,\\ =\n%"[random() % 7];
            option_list_append(&list, "log", values[index]);
        }
        char *cursor = buffer;
        char *name = NULL;
        char *value = NULL;
        for (size_t index = 0; index < COUNT_OF(values); index++) {
            assert_true(option_list_next(&cursor, &name, &value));
            assert_string_equal(value, values[index]);
        }
        assert_false(option_list_next(&cursor, &name, &value));
    }
}

static void output_names(void **state)
{
    (void)state;
    char path[PATH_MAX];
    assert_true(output_path_expand("a%p.%n%%p%x%", 12, 3, path));
    assert_string_equal(path, "a12.3%p%x%");
    assert_false(output_path_has("100%%p", 'p'));
    assert_false(output_path_is_stream("/dev/fd/3/../../tmp/x"));
}

int run_option_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_all_parse),
        cmocka_unit_test(sizes),
        cmocka_unit_test(bad_values_change_nothing_and_give_advice),
        cmocka_unit_test(untidy_list),
        cmocka_unit_test(any_value_survives_a_list),
        cmocka_unit_test(output_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
