/* Guards writing to the tables of modules, frames, stacks and paths; anyone may read them. Nothing
 * is called under it that could wait for the program. */
#pragma once

#include "heap/os/lock.h"

extern struct lock tables_lock;
