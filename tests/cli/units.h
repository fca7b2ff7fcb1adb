#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cli/common.h has a macro of this name. */
#undef fail

/* Each returns how many tests failed. */
int run_option_tests(void);
int run_suppression_tests(void);
int run_frame_tests(void);
int run_fuzz_tests(void);
