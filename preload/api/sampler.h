/* Picks the allocations whose stacks run mode records, at no cost to the fast path.
 *
 * The fast path counts nothing, so samples follow the room that bins are given instead. That leaves
 * out blocks which are freed and replaced at once, and those are no leaks. Sampled blocks come from
 * one noted heap, so free() needs no test for them either. */
#pragma once

#include "heap/heap.h"

/* For each request while heap->offered and its size together reach heap->sample_at. */
bool sampler_wants(struct local_heap *heap, struct request request);

/* NULL if another thread has the heap. `block` is what was allocated from it. */
struct local_heap *sampler_borrow_heap(void);
void sampler_return_heap(const void *block);

/* In the child of a fork. */
void sampler_after_fork(void);
