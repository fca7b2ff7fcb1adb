/* The only pointers are in a mapping that the program made, of each kind and in each state. */
#include "tests/support/case.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/shm.h>

enum { READ_WRITE = PROT_READ | PROT_WRITE, GUARD_INSTALL = 102 };

static void **mapped(size_t size, int protection, int flags, int file)
{
    void *memory = mmap(NULL, size, protection, flags | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
    expect(memory != MAP_FAILED);
    return memory;
}

static int sized(int file, size_t size)
{
    expect(file >= 0 && ftruncate(file, (off_t)size) == 0);
    return file;
}

static void **planted(void **slots)
{
    make_all(slots, BLOCKS);
    return slots;
}

static void survive(void **slots)
{
    churn();
    check_all(slots, BLOCKS);
}

static void survive_protected(void **slots, int protection)
{
    expect(mprotect(planted(slots), PAGE, protection) == 0);
    churn();
    expect(mprotect(slots, PAGE, READ_WRITE) == 0);
    check_all(slots, BLOCKS);
}

static void survive_advised(int advice)
{
    void **slots = planted(map(4 * MB, MAP_PRIVATE));
    if (madvise(slots, 4 * MB, advice))
        skip("this kind of madvise");
    survive(slots);
}

static void shared(void)
{
    guard_through_churn(map(PAGE, MAP_SHARED));
}

static void low_address(void)
{
    guard_through_churn(mapped(PAGE, READ_WRITE, MAP_PRIVATE | MAP_32BIT, -1));
}

static void grows_down(void)
{
    guard_through_churn(map(PAGE, MAP_PRIVATE | MAP_GROWSDOWN | MAP_STACK));
}

static void locked(void)
{
    guard_through_churn(map(PAGE, MAP_PRIVATE | MAP_LOCKED));
}

static void no_access(void)
{
    survive_protected(map(PAGE, MAP_PRIVATE), PROT_NONE);
}

static void shared_no_access(void)
{
    survive_protected(map(PAGE, MAP_SHARED), PROT_NONE);
}

static void read_only(void)
{
    survive_protected(map(PAGE, MAP_PRIVATE), PROT_READ);
}

static void write_only(void)
{
    survive_protected(map(PAGE, MAP_PRIVATE), PROT_WRITE);
}

/* Where a JIT compiler keeps its constants. */
static void executable(void)
{
    survive_protected(map(PAGE, MAP_PRIVATE), PROT_READ | PROT_EXEC);
}

static void execute_only(void)
{
    survive_protected(map(PAGE, MAP_PRIVATE), PROT_EXEC);
}

static void read_only_data(void)
{
    static _Alignas(PAGE) void *slots[PAGE / 8] = {slots};
    survive_protected(slots, PROT_READ);
}

static void **private_file_page(void)
{
    return mapped(PAGE, READ_WRITE, MAP_PRIVATE, sized(scratch_file(), PAGE));
}

static void private_file(void)
{
    guard_through_churn(private_file_page());
}

static void private_file_read_only(void)
{
    survive_protected(private_file_page(), PROT_READ);
}

static void private_file_no_access(void)
{
    survive_protected(private_file_page(), PROT_NONE);
}

static void shared_file(void)
{
    void **slots = planted(mapped(PAGE, READ_WRITE, MAP_SHARED, sized(scratch_file(), PAGE)));
    expect(msync(slots, PAGE, MS_SYNC) == 0 && madvise(slots, PAGE, MADV_DONTNEED) == 0);
    survive(slots);
}

/* The view that remains has never been touched. */
static void second_view(void)
{
    int file = sized(memfd_create("slots", 0), PAGE);
    void **view = mapped(PAGE, PROT_READ, MAP_SHARED, file);
    expect(munmap(planted(mapped(PAGE, READ_WRITE, MAP_SHARED, file)), PAGE) == 0);
    survive(view);
}

static void truncated_file(void)
{
    int file = sized(scratch_file(), MB);
    void **slots = planted(memset(mapped(MB, READ_WRITE, MAP_PRIVATE, file), 0, MB));
    leak(64);
    sized(file, PAGE);
    survive(slots);
}

static void dev_zero(void)
{
    int zero = open("/dev/zero", O_RDWR);
    expect(zero >= 0);
    void **in_private = planted(mapped(PAGE, READ_WRITE, MAP_PRIVATE, zero));
    guard_through_churn(mapped(PAGE, READ_WRITE, MAP_SHARED, zero));
    check_all(in_private, BLOCKS);
}

static void system_v(void)
{
    int segment = shmget(IPC_PRIVATE, PAGE, 0600);
    if (segment < 0)
        skip("System V shared memory");
    void **slots = shmat(segment, NULL, 0);
    expect(shmctl(segment, IPC_RMID, NULL) == 0 && slots != MAP_FAILED);
    guard_through_churn(slots);
}

/* Its path begins with /dev, though it is no device. */
static void posix_shared(void)
{
    char name[32];
    snprintf(name, sizeof name, "/dustpan-test-%d", getpid());
    int file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (file < 0)
        skip("POSIX shared memory");
    shm_unlink(name);
    guard_through_churn(mapped(PAGE, READ_WRITE, MAP_SHARED, sized(file, PAGE)));
}

/* fork does not copy the page tables of a shared mapping. */
static void shared_after_fork(void)
{
    void **slots = planted(map(PAGE, MAP_SHARED));
    pid_t child = fork();
    if (child == 0) {
        survive(slots);
        exit(0);
    }
    reap(child);
}

static void remapped(void)
{
    void **slots = planted(map(PAGE, MAP_PRIVATE));
    leak(64);
    slots = mremap(slots, PAGE, 8 * MB, MREMAP_MAYMOVE);
    expect(slots != MAP_FAILED);
    guard_through_churn(slots + MB / 2);
    check_all(slots, BLOCKS);
}

static void remapped_during_churn(void)
{
    void **slots = planted(map(PAGE, MAP_PRIVATE));
    void **spare = map(PAGE, MAP_PRIVATE);
    pthread_t churner = start_churn();
    while (churning()) {
        void **old = slots;
        slots = mremap(old, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, spare);
        if (slots == MAP_FAILED)
            skip("MREMAP_DONTUNMAP");
        spare = old;
    }
    join(churner);
    check_all(slots, BLOCKS);
}

static void protected_during_churn(void)
{
    void **slots = planted(map(PAGE, MAP_PRIVATE));
    pthread_t churner = start_churn();
    while (churning()) {
        expect(mprotect(slots, PAGE, PROT_NONE) == 0);
        expect(munmap(memset(mapped(MB, READ_WRITE, MAP_PRIVATE, -1), 1, 8 * PAGE), MB) == 0);
        expect(mprotect(slots, PAGE, READ_WRITE) == 0);
    }
    join(churner);
    check_all(slots, BLOCKS);
}

static void not_dumped(void)
{
    survive_advised(MADV_DONTDUMP);
}

static void not_forked(void)
{
    survive_advised(MADV_DONTFORK);
}

static void wiped_on_fork(void)
{
    survive_advised(MADV_WIPEONFORK);
}

static void paged_out(void)
{
    survive_advised(MADV_PAGEOUT);
}

static void beside_guard_region(void)
{
    void **area = memset(map(3 * PAGE, MAP_PRIVATE), 0, 3 * PAGE);
    if (madvise(area + PAGE / 8, PAGE, GUARD_INSTALL))
        skip("guard regions");
    guard_through_churn(area + 2 * PAGE / 8);
}

/* Nobody serves the faults, so touching an absent page would hang. */
static void beside_userfaultfd_holes(void)
{
    void **slots = planted(map(MB, MAP_PRIVATE));
    int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    if (faults < 0 || ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}))
        skip("userfaultfd");
    leak(64);
    struct uffdio_register range = {{(uintptr_t)slots, MB}, UFFDIO_REGISTER_MODE_MISSING, 0};
    expect(ioctl(faults, UFFDIO_REGISTER, &range) == 0);
    survive(slots);
}

static void protection_key(void)
{
    void **slots = planted(map(PAGE, MAP_PRIVATE));
    int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    if (key < 0)
        skip("protection keys");
    expect(pkey_mprotect(slots, PAGE, READ_WRITE, key) == 0);
    churn();
    expect(pkey_get(key) == PKEY_DISABLE_ACCESS && pkey_set(key, 0) == 0);
    check_all(slots, BLOCKS);
}

/* Runtimes and sanitizers reserve this much. Reading it all would take minutes. */
static void vast_and_sparse(void)
{
    size_t size = MB << 18;
    void **area = mmap(NULL, size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED)
        skip("overcommit");
    keep(mapped(size, PROT_NONE, MAP_PRIVATE, -1));
    guard_through_churn(area + size / 16);
}

static void vast_and_shared(void)
{
    size_t size = 1024 * MB;
    guard_through_churn(map(size, MAP_SHARED | MAP_NORESERVE) + size / 16);
}

static void one_of_very_many(void)
{
    enum { MAPPINGS = 10000, STRIDE = 2 * PAGE / 8, EVERY = MAPPINGS / BLOCKS };
    void **area = mapped(MAPPINGS * 2 * PAGE, PROT_NONE, MAP_PRIVATE, -1);
    for (size_t i = 0; i < MAPPINGS; i++)
        expect(mprotect(area + i * STRIDE, PAGE, READ_WRITE) == 0);
    for (int id = 0; id < BLOCKS; id++)
        make_into(area + (size_t)id * EVERY * STRIDE, id);
    churn();
    for (int id = 0; id < BLOCKS; id++)
        check(area[(size_t)id * EVERY * STRIDE], id);
}

static const struct variant variants[] = {
    ROW(shared),
    ROW(low_address),
    ROW(grows_down),
    ROW(locked),
    ROW(no_access),
    ROW(shared_no_access),
    ROW(read_only),
    ROW(write_only),
    ROW(executable),
    ROW(execute_only),
    ROW(read_only_data),
    ROW(private_file),
    ROW(private_file_read_only),
    ROW(private_file_no_access),
    ROW(shared_file),
    ROW(second_view),
    ROW(truncated_file),
    ROW(dev_zero),
    ROW(system_v),
    ROW(posix_shared),
    ROW(shared_after_fork),
    ROW(remapped),
    ROW(remapped_during_churn),
    ROW(protected_during_churn),
    ROW(not_dumped),
    ROW(not_forked),
    ROW(wiped_on_fork),
    ROW(paged_out),
    ROW(beside_guard_region),
    ROW(beside_userfaultfd_holes),
    ROW(protection_key),
    ROW(vast_and_sparse),
    ROW(vast_and_shared),
    ROW(one_of_very_many),
};

int main(int argc, char **argv)
{
    CHOOSE(variants, argv)->run();
}
