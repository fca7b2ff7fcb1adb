/* Alternate signal stacks of our own, which the program does not see. A thread may be running on a
 * stack with no room for a signal frame, and a frame left on a scanned stack would keep alive
 * whatever its registers once pointed to. */
#pragma once

/* Gives the calling thread one, for whenever the program has installed none. */
void signal_stack_provide(void);
