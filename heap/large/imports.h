/* What the private jemalloc gets in place of libc. The build renames its imports to private_*. */
#pragma once

/* To be called after each call into jemalloc. It lists every thread that it has met through that
 * thread's own TLS, until a key destructor runs. Running the destructor at once leaves it nothing
 * to dangle after a raw thread exit or a fork, and costs the program no key. */
void imports_dismiss_thread(void);
