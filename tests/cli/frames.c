#include "tests/cli/units.h"

#include "cli/reports/frames.h"

static bool is_passed_over(const char *name)
{
    const struct frame *frames[] = {frame_intern((struct frame){.function = name}),
                                    frame_intern((struct frame){.function = "caller"})};
    return stack_head((struct stack){frames, COUNT_OF(frames)}) == frames[1];
}

static void wrappers_do_not_head_a_site(void **state)
{
    (void)state;
    static const char *const names[] = {"xmalloc",
                                        "g_malloc0",
                                        "zmalloc_usable",
                                        "jv_mem_alloc",
                                        "xstrdup",
                                        "Perl_safesysrealloc",
                                        "PyMem_RawMalloc",
                                        "os::malloc(unsigned long)",
                                        "operator new(unsigned long)",
                                        "std::vector<int>::reserve(unsigned long)",
                                        "Pool::allocate(unsigned long)",
                                        "xreallocarray"};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        assert_true(is_passed_over(names[index]));
}

static void other_functions_do(void **state)
{
    (void)state;
    static const char *const names[] = {
        "main",    "allocate_widget",           "leak_by_malloc",
        "dealloc", "parse(std::string const&)", "f(void (*)(), my_malloc)"};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        assert_false(is_passed_over(names[index]));
}

int run_frame_tests(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(wrappers_do_not_head_a_site),
                                       cmocka_unit_test(other_functions_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
