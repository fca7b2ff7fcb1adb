/* What the test programs share. One exits 0 to pass, and 77 if the machine lacks a facility. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A function with a frame of its own, so that the pointers it handles do not outlive the call. */
#ifdef __clang__
#define APART static __attribute__((noinline))
#else
#define APART static __attribute__((noipa))
#endif
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define MB ((size_t)1 << 20)
#define PAGE ((size_t)4096)

enum { BLOCKS = 450, NOBODY = 65534 };

/* ---- verdict.c */

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
__attribute__((noreturn)) void skip(const char *lacking);

#define expect(truth)  \
    ((truth) ? (void)0 \
             : fail("%s:%d: expected %s (errno %d)", __FILE_NAME__, __LINE__, #truth, errno))

/* The row of `table` that the first argument names; `--list` prints the names instead. A row
 * begins with its name. The suites make a test of each row. */
#define CHOOSE(table, argv) (&(table)[choose_row(argv, table, COUNT(table), sizeof *(table))])
int choose_row(char **argv, const void *table, int rows, size_t row_size);

struct variant {
    const char *name;
    void (*run)(void);
};

/* clang-format off */
#define ROW(function) {#function, function}
/* clang-format on */

/* ---- blocks.c: guarded blocks, whose size and contents follow from an id */

/* The compiler must assume that the memory behind `p` is read and written here. */
static inline void keep(const void *p)
{
    __asm__ volatile("" : : "r"(p) : "memory");
}

enum { SIZE_KINDS = 9 };

size_t size_of(int id);
void *fill(void *block, size_t size, int id);
void verify(const void *block, size_t size, int id);
void *make(int id);
void make_into(void **slot, int id);
void check(const void *block, int id);
/* Leaks a block after each one, so that a pointer to one guarded block is never near another. */
void make_all(void **slots, int count);
void check_all(void *const *slots, int count);

/* ---- churn.c: garbage that forces collections, and overwrites whatever they wrongly reclaim */

/* Zeroes the 32 KB of stack below the caller and all caller-saved registers. */
void scrub(void);
/* Leaks about `megabytes` in written blocks, an equal share in each guarded size. The second half
 * stays reachable for up to 32 MB first, so that long-lived garbage piles up as well. */
void leak(int megabytes);
/* Scrubs, then leaks 256 MB. */
void churn(void);
/* Spreads BLOCKS stores over 200 MB, so that no single full collection can cover for them all. */
void leak_between_stores(int id);
/* Starts a thread that leaks 384 MB over 1.2 s or more. */
pthread_t start_churn(void);
bool churning(void);
/* The two sides of one pause: all other gathered threads sit out the churn of one. */
void sit_out_churn(void);
void churn_while_others_sit(void);
/* Fills `slots` with BLOCKS guarded blocks, churns and checks them. */
void guard_through_churn(void **slots);
/* A thread's body: holds guarded blocks on its stack while it sits out a churn. */
void *hold_on_stack(void *unused);
/* Holds guarded blocks on this stack, and keeps running, while a new thread churns. */
void spin_through_churn(void);

/* ---- system.c: time, threads, processes and memory */

long now_ms(void);
void nap(long ms);
uint64_t next_random(uint64_t *state);
pthread_t start(void *(*body)(void *), void *arg);
pthread_t start_sized(void *(*body)(void *), void *arg, size_t stack_size);
void *join(pthread_t thread);
/* The threads counted in gather() block in meet() until all of them have arrived. */
void gather(int threads);
void meet(void);
/* Waits for `child`, and shares its verdict unless it passed. */
void reap(pid_t child);
/* `flags` has MAP_PRIVATE or MAP_SHARED. Guard pages keep the mapping from merging with others. */
void **map(size_t size, int flags);
/* An empty file that has no name. */
int scratch_file(void);
/* A size from /proc/self/status, such as "VmRSS", in bytes. */
size_t status_bytes(const char *field);
void on_signal(int signo, void (*handler)(int), int flags);
/* Blocks `signo` in this thread, and returns the set that holds only it. */
sigset_t block_signal(int signo);
void become_nobody(void);
void drop_capabilities(void);
void enter_empty_root(void);
/* Opens one of tests/plugins through the program's run path. */
void *load_plugin(const char *name, int flags);
void *symbol(void *library, const char *name);

/* A system call that the C library never sees. Returns -errno on failure. */
static inline long inline_syscall(long number, long a, long b, long c, long d)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = 0;
    register long r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#ifdef __cplusplus
}
#endif
