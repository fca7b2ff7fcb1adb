/* A heap, and collections whose only roots are those that the test names. */
#pragma once

#include "heap/heap.h"
#include "tests/unit/support/unit.h"

/* After any changes to heap_settings. */
void fixture_start(void);

/* Makes a vacant or new heap that of the calling thread. */
struct local_heap *use_new_heap(void);

/* Like malloc, calloc and free, fast paths included. */
void *take(size_t bytes);
void *take_zeroed(size_t bytes);
void *take_request(struct request request);
void give(void *pointer);

struct block block_of(const void *pointer);
bool is_allocated(const void *pointer);
bool is_marked(const void *pointer);
size_t resident_bytes(const void *start, size_t bytes);

void unmark_all(void);
void mark_root(const void *pointer);
void drain_with(size_t markers);

/* A mark from nothing but these roots, which may be NULL. */
void mark_from(void *const *roots, size_t count);
void sweep_all(void);
void collect_from(void *const *roots, size_t count);
