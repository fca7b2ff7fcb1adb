/* Room for pointers in each kind of storage that a library has. */
#include "tests/support/case.h"

void *in_data[BLOCKS] = {in_data};
void *in_bss[16 * BLOCKS];
_Thread_local void *in_tls[BLOCKS];
