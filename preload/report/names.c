#include "preload/report/names.h"

#include "heap/os/sys.h"
#include "heap/os/text.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { FILE_LIMIT = 64 };

/* Symbols looked at for one report. The search is linear, and an exit must not drag on. */
#define EFFORT_LIMIT ((size_t)200 * 1000 * 1000)

struct symbol_file {
    const struct module *module;
    const char *image;
    size_t bytes;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *strings;
    size_t string_bytes;
};

static struct symbol_file files[FILE_LIMIT] BULKY;
static size_t file_count;
static size_t effort;

static bool holds(const struct symbol_file *file, uint64_t offset, uint64_t bytes)
{
    return offset <= file->bytes && bytes <= file->bytes - offset;
}

static void find_symbols(struct symbol_file *file)
{
    const Elf64_Ehdr *header = (const void *)file->image;
    if (!holds(file, 0, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        !holds(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return;
    const Elf64_Shdr *sections = (const void *)(file->image + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        bool wanted =
            table->sh_type == SHT_SYMTAB || (table->sh_type == SHT_DYNSYM && !file->symbols);
        if (!wanted || table->sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *strings = &sections[table->sh_link];
        if (!holds(file, table->sh_offset, table->sh_size) || !strings->sh_size ||
            !holds(file, strings->sh_offset, strings->sh_size) ||
            file->image[strings->sh_offset + strings->sh_size - 1])
            continue;
        file->symbols = (const void *)(file->image + table->sh_offset);
        file->symbol_count = table->sh_size / sizeof(Elf64_Sym);
        file->strings = file->image + strings->sh_offset;
        file->string_bytes = strings->sh_size;
    }
}

/* The file may have been upgraded since it was loaded. Its first page holds the build id. */
static bool is_the_loaded_one(const struct symbol_file *file)
{
    unsigned char id[BUILD_ID_LIMIT];
    size_t length = strlen(file->module->build_id) / 2;
    for (size_t at = 0; at < length; at++) {
        const char *pair =
            (char[]){file->module->build_id[2 * at], file->module->build_id[2 * at + 1], '\0'};
        id[at] = (unsigned char)text_read_number(&pair, 16);
    }
    return memmem(file->image, size_min(file->bytes, PAGE_BYTES), id, length);
}

static const struct symbol_file *file_of(const struct module *module)
{
    for (size_t index = 0; index < file_count; index++)
        if (files[index].module == module)
            return &files[index];
    if (file_count == FILE_LIMIT)
        return NULL;
    struct symbol_file *file = &files[file_count++];
    *file = (struct symbol_file){.module = module};
    long fd = sys(SYS_openat, AT_FDCWD, module->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return file;
    struct stat status = {0};
    sys(SYS_fstat, fd, &status);
    long image = sys(SYS_mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    sys(SYS_close, fd);
    if (image < 0)
        return file;
    file->image = (const char *)image;
    file->bytes = (size_t)status.st_size;
    if (is_the_loaded_one(file))
        find_symbols(file);
    return file;
}

const char *names_function(const struct frame *frame)
{
    const struct symbol_file *file = frame->module ? file_of(frame->module) : NULL;
    if (!file || effort > EFFORT_LIMIT)
        return NULL;
    effort += file->symbol_count;
    for (size_t index = 0; index < file->symbol_count; index++) {
        const Elf64_Sym *symbol = &file->symbols[index];
        if (frame->address - frame->module->bias - symbol->st_value < symbol->st_size &&
            ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_name < file->string_bytes)
            return file->strings + symbol->st_name;
    }
    return NULL;
}

void names_release(void)
{
    for (; file_count; file_count--)
        if (files[file_count - 1].image)
            sys(SYS_munmap, files[file_count - 1].image, files[file_count - 1].bytes);
    effort = 0;
}
