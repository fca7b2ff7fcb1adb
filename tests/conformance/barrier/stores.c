/* An old block gets the only pointer to a young one, by each route that a write can take. */
#include "tests/support/barrier.h"

#include <sys/socket.h>
#include <sys/uio.h>

static int channel[2], pair[2], file;

static void plain(void **slot, int id)
{
    make_into(slot, id);
}

static void non_temporal(void **slot, int id)
{
    __asm__ volatile("movnti %1, %0; sfence" : "=m"(*slot) : "r"(make(id)));
}

static void pipe_read(void **slot, int id)
{
    void *block = make(id);
    expect(write(channel[1], &block, 8) == 8 && read(channel[0], slot, 8) == 8);
}

static void socket_receive(void **slot, int id)
{
    void *block = make(id);
    struct msghdr message = {.msg_iov = &(struct iovec){slot, 8}, .msg_iovlen = 1};
    expect(send(pair[1], &block, 8, 0) == 8 && recvmsg(pair[0], &message, 0) == 8);
}

static void inline_read(void **slot, int id)
{
    void *block = make(id);
    expect(pwrite(file, &block, 8, 0) == 8);
    expect(inline_syscall(SYS_pread64, file, (long)slot, 8, 0) == 8);
}

/* These two write through the kernel's own mapping of the page. */
static void process_vm(void **slot, int id)
{
    void *block = make(id);
    if (process_vm_writev(getpid(), &(struct iovec){&block, 8}, 1, &(struct iovec){slot, 8}, 1,
                          0) != 8)
        skip("process_vm_writev");
}

static void proc_mem(void **slot, int id)
{
    void *block = make(id);
    int memory = open("/proc/self/mem", O_WRONLY);
    if (pwrite(memory, &block, 8, (off_t)slot) != 8)
        skip("a writable /proc/self/mem");
    close(memory);
}

static void **wanted_slot;
static int wanted_id;

static void *store_wanted(void *unused)
{
    make_into(wanted_slot, wanted_id);
    return unused;
}

static void other_thread(void **slot, int id)
{
    wanted_slot = slot;
    wanted_id = id;
    join(start(store_wanted, NULL));
}

static void before_fork(void **slot, int id)
{
    make_into(slot, id);
    if (id % 50)
        return;
    /* The child's collections must not consume the parent's record of the write. */
    pid_t child = fork();
    if (child == 0) {
        leak(32);
        _exit(0);
    }
    reap(child);
}

static void before_closefrom(void **slot, int id)
{
    make_into(slot, id);
    if (id % 50 == 0)
        closefrom(3);
}

static const struct {
    const char *name;
    void (*store)(void **slot, int id);
} routes[] = {
    ROW(plain),       ROW(non_temporal),     ROW(pipe_read), ROW(socket_receive),
    ROW(inline_read), ROW(process_vm),       ROW(proc_mem),  ROW(other_thread),
    ROW(before_fork), ROW(before_closefrom),
};

int main(int argc, char **argv)
{
    expect(pipe(channel) == 0 && socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    file = scratch_file();
    barrier_case(CHOOSE(routes, argv)->store);
}
