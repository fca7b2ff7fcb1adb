#include "tests/cli/units.h"

int main(void)
{
    return run_option_tests() + run_suppression_tests() + run_frame_tests() + run_fuzz_tests() != 0;
}
