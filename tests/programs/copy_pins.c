/* Under --copy=relocate, a block stays for the reason that the row names, while its twin moves. The
 * rows that begin with "stale" use an old address, for --copy-check=on to report. */
#include "preload/dustpan.h"
#include "tests/support/case.h"

#include <linux/futex.h>
#include <sys/epoll.h>

/* Of different classes, so that what pins the pages of one leaves the other alone. */
enum { SUBJECT_BYTES = 3000, TWIN_BYTES = 2000, LARGE_BYTES = 5000 };

static struct holder {
    char *subject;
    char *twin;
    uintptr_t words[2];
} *volatile holder;

static uintptr_t subject_was, twin_was; /* inverted, so that they pin nothing */
static void *volatile in_data;
static int channel[2];

APART void make_subject(size_t bytes)
{
    holder->subject = fill(malloc(bytes), SUBJECT_BYTES, 1);
    subject_was = ~(uintptr_t)holder->subject;
}

APART void make_blocks(void)
{
    holder = calloc(1, sizeof *holder);
    holder->twin = fill(malloc(TWIN_BYTES), TWIN_BYTES, 2);
    twin_was = ~(uintptr_t)holder->twin;
    make_subject(SUBJECT_BYTES);
}

APART void collect(void)
{
    scrub();
    expect(dustpan_collect());
}

APART void none(void) {}

APART void data_segment(void)
{
    in_data = holder->subject;
}

APART void mapping(void)
{
    *map(PAGE, MAP_SHARED) = holder->subject;
}

APART void kernel(void)
{
    struct epoll_event event = {EPOLLIN, {.ptr = holder->subject}};
    expect(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, channel[0], &event) == 0);
}

APART void interior(void)
{
    holder->words[0] = (uintptr_t)holder->subject + 64;
}

APART void tagged(void)
{
    holder->words[0] = (uintptr_t)holder->subject | (uintptr_t)0xabc << 52;
}

APART void tagged_low(void)
{
    holder->words[0] = (uintptr_t)holder->subject | 1;
}

APART void unaligned(void)
{
    memcpy((char *)holder->words + 3, &holder->subject, sizeof(void *));
}

APART void mangled(void)
{
    uintptr_t word = (uintptr_t)holder->subject;
    __asm__("xor %%fs:0x30, %0; rol $17, %0" : "+r"(word));
    holder->words[0] = word;
}

APART void too_large(void)
{
    make_subject(LARGE_BYTES);
}

APART void locked(void)
{
    expect(mlock(holder->subject, SUBJECT_BYTES) == 0);
}

APART void reprotected(void)
{
    expect(mprotect(holder->subject - (uintptr_t)holder->subject % PAGE, PAGE, PROT_READ) == 0);
}

static void *spin_with_register(void *unused)
{
    __asm__ volatile("mov %0, %%r12; not %%r12; 1: pause; jmp 1b" : : "m"(subject_was) : "r12");
    return NULL;
}

static void *spin_with_stack(void *unused)
{
    __asm__ volatile("push %0; notq (%%rsp); 1: pause; jmp 1b" : : "m"(subject_was));
    return NULL;
}

static void *wait_in_read(void *unused)
{
    expect(read(channel[0], holder->subject, 1) == 1);
    return NULL;
}

static void *wait_on_futex(void *unused)
{
    expect(syscall(SYS_futex, holder->subject, FUTEX_WAIT, *(int *)holder->subject, NULL) == 0);
    return NULL;
}

/* Once a program is known to hide pointers, nothing moves. */
APART void hidden_pointers(void)
{
    volatile uintptr_t hidden = ~(uintptr_t)malloc(500);
    collect();
    free((void *)~hidden);
    make_subject(SUBJECT_BYTES + 500);
}

APART void stale_read(void)
{
    /* Enough that whole pages are vacated. */
    void **table = (void **)(holder->words[0] = (uintptr_t)calloc(16, sizeof(void *)));
    for (int i = 0; i < 16; i++)
        table[i] = malloc(SUBJECT_BYTES);
    collect();
    printf("%d\n", *(volatile char *)~subject_was);
}

APART void stale_pointer(void)
{
    collect();
    printf("%d\n", **(volatile char **)~twin_was);
}

APART void stale_free(void)
{
    collect();
    free((void *)~subject_was);
}

static const struct row {
    const char *name;
    void (*prepare)(void);
    void *(*thread)(void *);
} rows[] = {
    {"none", none, NULL},
    {"register", none, spin_with_register},
    {"stack", none, spin_with_stack},
    {"data_segment", data_segment, NULL},
    {"mapping", mapping, NULL},
    {"kernel", kernel, NULL},
    {"interior", interior, NULL},
    {"tagged", tagged, NULL},
    {"tagged-low", tagged_low, NULL},
    {"unaligned", unaligned, NULL},
    {"mangled", mangled, NULL},
    {"too_large", too_large, NULL},
    {"hidden_pointers", hidden_pointers, NULL},
    {"locked", locked, NULL},
    {"reprotected", reprotected, NULL},
    {"in_io", none, wait_in_read},
    {"futex", none, wait_on_futex},
    {"stale_read", stale_read, NULL},
    {"stale_pointer", stale_pointer, NULL},
    {"stale_free", stale_free, NULL},
};

int main(int argc, char **argv)
{
    const struct row *row = CHOOSE(rows, argv);
    expect(pipe(channel) == 0);
    make_blocks();
    scrub();
    row->prepare();
    scrub();
    if (row->thread) {
        start(row->thread, NULL);
        nap(200);
    }
    collect();
    verify(holder->subject, SUBJECT_BYTES, 1);
    verify(holder->twin, TWIN_BYTES, 2);
    printf("subject %s, twin %s\n", ~subject_was == (uintptr_t)holder->subject ? "stayed" : "moved",
           ~twin_was == (uintptr_t)holder->twin ? "stayed" : "moved");
}
