#include "cli/launch/executable.h"

#include "cli/common.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define GLIBC_LOADER "ld-linux-x86-64.so.2"
#define IGNORES_PRELOAD ", so the loader ignores LD_PRELOAD"

static const char *privilege_obstacle(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is setuid" IGNORES_PRELOAD;
    if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != getgid())
        return "is setgid" IGNORES_PRELOAD;
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "gains capabilities" IGNORES_PRELOAD;
    return NULL;
}

static const char *loader_of(Elf *elf)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
        Elf_Data *name =
            segment.p_type == PT_INTERP
                ? elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE)
                : NULL;
        if (name)
            return must_have(strndup(name->d_buf, name->d_size));
    }
    return NULL;
}

/* Whether a dynamic entry with this tag names something that starts with `prefix`. */
static bool has_dynamic_name(Elf *elf, int64_t tag, const char *prefix)
{
    GElf_Shdr header;
    GElf_Dyn entry;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
            continue;
        for (int index = 0; gelf_getdyn(elf_getdata(section, NULL), index, &entry); index++) {
            const char *name =
                entry.d_tag == tag ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
            if (name && strncmp(name, prefix, strlen(prefix)) == 0)
                return true;
        }
    }
    return false;
}

static bool defines_malloc(Elf *elf)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
            continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        for (int index = 0; gelf_getsym(symbols, index, &symbol); index++)
            if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
                compare_strings(elf_strptr(elf, header.sh_link, symbol.st_name), "malloc") == 0)
                return true;
    }
    return false;
}

static const char *elf_obstacle(Elf *elf)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return NULL;
    if (header.e_ident[EI_CLASS] == ELFCLASS32)
        return "is a 32-bit program, and dustpan is for x86-64";
    if (header.e_machine != EM_X86_64)
        return "is for another processor, and dustpan is for x86-64";
    if (has_dynamic_name(elf, DT_SONAME, GLIBC_LOADER))
        return NULL;
    const char *loader = loader_of(elf);
    if (!loader)
        return "is statically linked, so nothing can be preloaded into it";
    if (strstr(loader, "ld-musl"))
        return "uses musl, and dustpan needs glibc";
    if (defines_malloc(elf))
        return "defines its own malloc, which a preloaded library cannot replace";
    if (has_dynamic_name(elf, DT_NEEDED, "libasan.") ||
        has_dynamic_name(elf, DT_NEEDED, "libtsan.") ||
        has_dynamic_name(elf, DT_NEEDED, "liblsan."))
        return "is built with a sanitizer, which needs its own malloc";
    return NULL;
}

const char *executable_obstacle(const char *path)
{
    const char *obstacle = privilege_obstacle(path);
    int fd = obstacle ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return obstacle;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    obstacle = elf_obstacle(elf);
    elf_end(elf);
    close(fd);
    return obstacle;
}
