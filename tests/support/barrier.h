/* The common body of the cases about writes to old blocks. */
#pragma once

#include "tests/support/case.h"

/* `store` puts the only pointer to a new guarded block into the last word of a long-lived block. */
void barrier_case(void (*store)(void **slot, int id));
