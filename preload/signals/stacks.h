/* Alternate signal stacks. A thread on a small stack gets one of ours, so that a stop cannot
 * overflow it. The program does not see that stack, and may replace it by its own. */
#pragma once

/* For the calling thread, unless it has one. */
void signal_stack_provide(void);
