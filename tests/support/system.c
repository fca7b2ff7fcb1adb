#include "tests/support/case.h"

#include <dlfcn.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/stat.h>

static pthread_barrier_t meeting;

long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void nap(long ms)
{
    for (long end = now_ms() + ms; ms > 0; ms = end - now_ms())
        usleep(ms * 1000);
}

uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

pthread_t start_sized(void *(*body)(void *), void *arg, size_t stack_size)
{
    pthread_attr_t attr;
    pthread_t thread;
    pthread_attr_init(&attr);
    expect(!stack_size || pthread_attr_setstacksize(&attr, stack_size) == 0);
    expect((errno = pthread_create(&thread, &attr, body, arg)) == 0);
    pthread_attr_destroy(&attr);
    return thread;
}

pthread_t start(void *(*body)(void *), void *arg)
{
    return start_sized(body, arg, 0);
}

void *join(pthread_t thread)
{
    void *result;
    expect((errno = pthread_join(thread, &result)) == 0);
    return result;
}

void gather(int threads)
{
    pthread_barrier_init(&meeting, NULL, threads);
}

void meet(void)
{
    pthread_barrier_wait(&meeting);
}

void reap(pid_t child)
{
    int status;
    expect(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == child);
    if (WIFSIGNALED(status))
        fail("a child died of signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status))
        _exit(WEXITSTATUS(status));
}

void **map(size_t size, int flags)
{
    char *area = mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    expect(area != MAP_FAILED);
    flags |= MAP_ANONYMOUS | MAP_FIXED;
    void *memory = mmap(area + PAGE, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    expect(memory != MAP_FAILED);
    return memory;
}

static const char *temp_dir(void)
{
    const char *dir = getenv("TMPDIR");
    return dir && *dir ? dir : "/tmp";
}

int scratch_file(void)
{
    char *name;
    expect(asprintf(&name, "%s/scratch-XXXXXX", temp_dir()) > 0);
    int file = mkstemp(name);
    expect(file >= 0 && unlink(name) == 0);
    free(name);
    return file;
}

size_t status_bytes(const char *field)
{
    char text[8192] = "";
    int file = open("/proc/self/status", O_RDONLY);
    expect(file >= 0 && read(file, text, sizeof text - 1) > 0 && close(file) == 0);
    const char *line = strstr(text, field);
    expect(line != NULL);
    return strtoul(line + strlen(field) + 1, NULL, 10) << 10;
}

void on_signal(int signo, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    expect(sigaction(signo, &action, NULL) == 0);
}

sigset_t block_signal(int signo)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signo);
    expect(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    return set;
}

void become_nobody(void)
{
    if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
        skip("permission to change user");
}

void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    expect(syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){0}) == 0);
}

void enter_empty_root(void)
{
    char *root;
    expect(asprintf(&root, "%s/empty-XXXXXX", temp_dir()) > 0 && mkdtemp(root));
    expect(chmod(root, 0755) == 0 && chdir(root) == 0 && rmdir(root) == 0);
    free(root);
    if (chroot("."))
        skip("permission to chroot");
}

void *load_plugin(const char *name, int flags)
{
    void *library = dlopen(name, flags);
    if (!library)
        fail("%s", dlerror());
    return library;
}

void *symbol(void *library, const char *name)
{
    void *address = dlsym(library, name);
    if (!address)
        fail("%s is not defined", name);
    return address;
}
