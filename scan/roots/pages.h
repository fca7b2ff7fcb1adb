/* Which pages can hold pointers. Reading the others would waste time, or even allocate them. */
#pragma once

#include "heap/os/base.h"

/* `safe` says that reading the pages directly cannot fault, if their protection allows it. */
typedef void pages_visitor(struct range pages, bool safe, void *context);

/* Bracket the visits of one stop. */
void pages_open(void);
void pages_close(void);

/* Keeps pagemap open from now on. A process that has changed its user may no longer open it, and
 * outside a stop nothing may be opened. Returns the descriptor, or -1. */
int pages_keep_pagemap(bool guarded);
int pages_kept_pagemap(void);

/* In the child of a fork, where the kept pagemap is the parent's. */
void pages_forget_pagemap(void);

/* Visits at least those pages of a private mapping that the process has written. False, having
 * visited none or some, if there is no way to tell them. */
bool pages_visit_private(struct range range, bool has_file, pages_visitor *visit, void *context);

/* Likewise for the pages of shared memory that exist. */
bool pages_visit_resident(struct range range, pages_visitor *visit, void *context);
