/* Giving the program's threads their records and heaps. */
#pragma once

#include "scan/threads/thread.h"

void threads_start(void);

/* The calling thread's record, made if need be, after process_start(). NULL when out of memory. */
struct thread *threads_attach(void);

/* Gives the calling thread a heap. NULL when out of memory. */
struct local_heap *threads_attach_heap(void);
