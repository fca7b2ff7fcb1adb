#include "scan/policy/resources.h"

#include "heap/os/proc.h"
#include "heap/os/sys.h"
#include "heap/os/text.h"

#include <fcntl.h>
#include <string.h>

#define NO_LIMIT UINT64_MAX

/* Up to two numbers from a one-line file. "max" and "-1" read as no limit. */
struct numbers {
    uint64_t first;
    uint64_t second;
};

static void parse_numbers(const char *line, void *context)
{
    struct numbers *numbers = context;
    if (*line < '0' || *line > '9')
        return;
    numbers->first = text_read_number(&line, 10);
    numbers->second = text_read_number(&line, 10);
}

static struct numbers read_numbers(const struct text *directory, const char *name)
{
    char path[512];
    struct text text = TEXT_IN(path);
    text_format(&text, "%.*s/%s", (int)directory->length, directory->bytes, name);
    struct numbers numbers = {NO_LIMIT, 0};
    proc_each_line(sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), parse_numbers, &numbers);
    return numbers;
}

static void limit_cpus(struct resources *resources, uint64_t quota, uint64_t period)
{
    if (quota != NO_LIMIT && period)
        resources->cpus = size_min(resources->cpus, size_max((quota + period / 2) / period, 1));
}

static void limit_memory(struct resources *resources, struct numbers limit)
{
    resources->memory_bytes = size_min(resources->memory_bytes, limit.first);
}

static void read_group(struct resources *resources, const struct text *directory, const char *kind)
{
    if (!*kind) {
        struct numbers cpu = read_numbers(directory, "cpu.max");
        limit_cpus(resources, cpu.first, cpu.second);
        limit_memory(resources, read_numbers(directory, "memory.max"));
        limit_memory(resources, read_numbers(directory, "memory.high"));
    } else if (*kind == 'm') {
        limit_memory(resources, read_numbers(directory, "memory.limit_in_bytes"));
    } else {
        limit_cpus(resources, read_numbers(directory, "cpu.cfs_quota_us").first,
                   read_numbers(directory, "cpu.cfs_period_us").first);
    }
}

/* "number:controllers:path", where version 2 has no controllers. Every ancestor's limit binds. */
static void read_hierarchy(const char *line, void *resources)
{
    const char *controllers = strchr(line, ':');
    const char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
        return;
    const char *kind = controllers == group                 ? ""
                       : text_after(controllers, "memory:") ? "memory"
                       : text_after(controllers, "cpu:") || text_after(controllers, "cpu,") ? "cpu"
                                                                                            : NULL;
    if (!kind)
        return;
    char path[448];
    struct text directory = TEXT_IN(path);
    text_format(&directory, "/sys/fs/cgroup/%s", kind);
    size_t root_length = directory.length;
    text_format(&directory, "%s", strcmp(group, ":/") == 0 ? "" : group + 1);
    for (;;) {
        read_group(resources, &directory, kind);
        if (directory.length <= root_length)
            return;
        while (path[--directory.length] != '/' && directory.length > root_length)
            continue;
    }
}

struct resources resources_read(void)
{
    uint64_t mask[64] = {0};
    sys(SYS_sched_getaffinity, 0, sizeof mask, mask);
    struct resources resources = {0, SIZE_MAX};
    for (size_t at = 0; at < COUNT_OF(mask); at++)
        resources.cpus += bit_count(mask[at]);
    resources.cpus = size_max(resources.cpus, 1);
    proc_each_line(proc_open("thread-self/cgroup"), read_hierarchy, &resources);
    return resources;
}
