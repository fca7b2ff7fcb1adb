/* Feeds each parser seeded mutations of good input, under the sanitizers. Whatever is accepted
 * goes on to be used. FUZZ_ROUNDS in the environment makes it last longer. */
#include "tests/cli/units.h"

#include "cli/assessment/text.h"
#include "cli/assessment/verdict.h"
#include "cli/reports/compare.h"
#include "cli/reports/folded.h"
#include "cli/reports/load.h"
#include "cli/reports/save.h"
#include "cli/reports/text.h"
#include "cli/suppressions/generate.h"
#include "cli/suppressions/match.h"
#include "preload/options/parse.h"

static const char good_options[] =
    "free=ignore,max-heap=1.5 GiB,young-size=20%,pause-goal=0.5ms,json=a\\,b,torture=100";

static const char good_rules[] =
    "# note\nleak:^a*b$\nleak:m+0x10\n{\n n\n Memcheck:Leak\n match-leak-kinds: definite,all\n"
    " fun:malloc\n ...\n obj:*/m+0x10\n src:f.c:3\n fun:g@V\n}\n{\n o\n Memcheck:Cond\n fun:x\n}\n";

static const char good_report[] =
    "{\"schema\":1,\"mode\":\"leaks\",\"pid\":1,\"command\":[\"a\"],\"signal\":6,\"time\":1.5,"
    "\"gc\":{\"major\":1},\"leaks\":{\"reachable\":{\"bytes\":9223372036854775807,\"blocks\":1},"
    "\"sites\":[{\"kind\":\"indirect\",\"bytes\":9223372036854775807,\"blocks\":1,\"lost_with\":[0]"
    ","
    "\"frames\":[{\"function\":\"_Z1gv\",\"module\":\"m\",\"offset\":16},0,1]}],"
    "\"reachable_sites\":[{\"kind\":\"reachable\",\"bytes\":5,\"frames\":[1],\"held_by\":{\"root\":"
    "{\"kind\":\"global\",\"module\":\"m\",\"offset\":8},\"through\":[[0],[]]}}],"
    "\"frame_table\":[{\"function\":\"ab\",\"file\":\"f.c\",\"line\":3},{}]},"
    "\"descendants\":{\"processes\":[{\"pid\":2},{\"leaks\":{\"checked\":false}}]}}";

/* A tree, so that one process's figures are used and the recommendation is made anew. */
static const char good_assessment[] =
    "{\"schema\":1,\"mode\":\"assess\",\"pid\":1,\"command\":[\"a "
    "b\",\"\\u001b\"],\"timeline\":[{}],"
    "\"leaks\":{\"frame_table\":[{\"function\":\"f\"}]},\"assessment\":{\"verdict\":\"safe\","
    "\"reasons\":[\"\\u001b\"],\"hidden\":[{\"bytes\":8,\"frames\":[0],\"evidence\":\"\\u001b\","
    "\"revealed_by\":[0]}],\"freed_twice\":[{\"bytes\":1,\"frames\":[]}],\"retained_bytes\":4e18,"
    "\"evidence\":{\"collections\":3,\"allocated_bytes\":4e18},\"cost\":{\"pause_ms\":{\"max\":1},"
    "\"projected\":{\"gc_time_percent\":50,\"peak_heap_bytes\":4e18}},"
    "\"survival\":[{\"age_bytes\":1e7,\"share\":1}],\"cycles\":{\"garbage_bytes\":1},"
    "\"mobility\":{\"survivor_bytes\":1,\"pinned_bytes\":{\"\\u001b\":1}},"
    "\"comparison\":{\"glibc\":{\"signal\":4e18},\"output_matched\":true}},"
    "\"descendants\":{\"event\":\"exit\",\"assessment\":{\"verdict\":\"inconclusive\"}}}";

/* The copy is exactly as long as its text, so that reading past the end is caught. */
static char *mutated(const char *good)
{
    char text[2048];
    size_t length = strlen(good);
    memcpy(text, good, length + 1);
    for (long edits = 1 + random() % 2; edits > 0 && length > 0; edits--) {
        size_t at = (size_t)random() % length;
        size_t span = size_min((size_t)random() % 12, length - at);
        if (random() % 2) {
            text[at] = random() % 4 ? good[(size_t)random() % strlen(good)] : (char)random();
        } else if (random() % 2) {
            memmove(text + at, text + at + span, length - at - span);
            length -= span;
        } else {
            memmove(text + at + span, text + at, length - at);
            length += span;
        }
    }
    return must_have(strndup(text, length));
}

static void fuzz(const char *good, bool (*accepts)(char *text))
{
    size_t rounds = (size_t)atol(getenv("FUZZ_ROUNDS") ?: "4000");
    size_t accepted = 0;
    assert_true(accepts(must_have(strdup(good))));
    srandom(3);
    for (size_t round = 0; round < rounds; round++)
        accepted += accepts(mutated(good));
    assert_in_range(accepted, rounds / 50, rounds - rounds / 50);
}

static bool accepts_options(char *text)
{
    static struct options settings;
    char *name = NULL;
    char *value = NULL;
    while (option_list_next(&text, &name, &value)) {
        char message[64];
        struct text error = TEXT_IN(message);
        const struct option_spec *spec = option_find(name, FOR_LIBRARY, "", &error);
        if (!spec || !option_set(&settings, spec, value, "", &error)) {
            assert_true(error.length > 0);
            return false;
        }
    }
    return true;
}

static bool accepts_rules(char *text)
{
    struct rules rules = {0};
    const char *problem = rules_parse(&rules, "file", text);
    if (problem) {
        assert_non_null(text_after(problem, "file:"));
        return false;
    }
    struct report report = {0};
    assert_null(report_parse(&report, good_report, strlen(good_report)));
    rules_apply(&rules, &report);
    return true;
}

static bool accepts_report(char *text)
{
    struct report report = {0};
    struct report good = {0};
    if (report_parse(&report, text, strlen(text)))
        return false;
    assert_null(report_parse(&good, good_report, strlen(good_report)));
    report_merge_sites(&report);
    struct report growth = report_growth(&report, &good);

    char *output = NULL;
    size_t length = 0;
    FILE *out = must_have(open_memstream(&output, &length));
    document_save(out, report_document(&report, NULL, &growth));
    fflush(out);
    struct report again = {0};
    assert_null(report_parse(&again, output, length));
    assert_int_equal(report_leaked(&again).bytes, report_leaked(&report).bytes);

    text_print_report((struct text_style){out, false, 0}, &report);
    text_print_growth((struct text_style){out, false, 1}, &growth, &report, &good);
    assert_int_equal(report_is_assessed(&again), report_is_assessed(&report));
    if (report_is_assessed(&report)) {
        assert_int_equal(verdict_judge(&again).verdict, verdict_judge(&report).verdict);
        assert_int_equal(again.findings.count, report.findings.count);
        assessment_print((struct text_style){out, false, 1}, &report);
    }
    folded_print(out, &report);
    rules_generate(out, &report);
    report_subtract_baseline(&report, &good);
    fclose(out);
    assert_null(strchr(output, '\033'));
    free(output);
    return true;
}

static void fuzz_options(void **state)
{
    (void)state;
    fuzz(good_options, accepts_options);
}

static void fuzz_suppressions(void **state)
{
    (void)state;
    fuzz(good_rules, accepts_rules);
}

static void fuzz_reports(void **state)
{
    (void)state;
    fuzz(good_report, accepts_report);
}

static void fuzz_assessments(void **state)
{
    (void)state;
    fuzz(good_assessment, accepts_report);
}

int run_fuzz_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fuzz_options),
        cmocka_unit_test(fuzz_suppressions),
        cmocka_unit_test(fuzz_reports),
        cmocka_unit_test(fuzz_assessments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
