#include "cli/symbols/image.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <search.h>
#include <sys/stat.h>
#include <unistd.h>

struct image {
    const char *path;
    const char *build_id;
    Dwfl_Module *module; /* NULL if it could not be opened */
    Dwarf_Addr debug_bias;
    struct intervals symbols;
    struct intervals units;
};

static const char *other_root;

void image_set_root(const char *root)
{
    other_root = root;
}

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bits = NULL;
    GElf_Addr unused = 0;
    int length = dwfl_module_build_id(module, &bits, &unused);
    const char *found = "";
    for (int at = 0; at < length; at++)
        found = formatted("%s%02x", found, bits[at]);
    return !wanted || strcmp(found, wanted) == 0;
}

static Dwfl_Module *open_module(const char *path, const char *build_id)
{
    static const Dwfl_Callbacks callbacks = {
        .find_elf = dwfl_build_id_find_elf,
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    /* The path comes from a report, and may name a pipe or a device. */
    struct stat status;
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    Dwfl *session = must_have(dwfl_begin(&callbacks));
    Dwfl_Module *module = dwfl_report_elf(session, basename(path), path, fd, 0, true);
    dwfl_report_end(session, NULL, NULL);
    if (module && has_build_id(module, build_id))
        return module;
    if (!module)
        close(fd);
    dwfl_end(session);
    return NULL;
}

static Dwfl_Module *find_module(const char *path, const char *build_id)
{
    Dwfl_Module *module =
        other_root ? open_module(formatted("%s%s", other_root, path), build_id) : NULL;
    module = module ?: open_module(path, build_id);
    if (!module && build_id && strlen(build_id) > 2 && !strchr(build_id, '/'))
        module = open_module(
            formatted("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2), build_id);
    return module;
}

static int compare_images(const void *left, const void *right)
{
    const struct image *a = left;
    const struct image *b = right;
    return strcmp(a->path, b->path) ?: compare_strings(a->build_id, b->build_id);
}

struct image *image_open(const char *path, const char *build_id)
{
    static void *opened;
    struct image key = {.path = path, .build_id = build_id};
    struct image **slot = must_have(tsearch(&key, &opened, compare_images));
    if (*slot == &key) {
        *slot = NEW(struct image, 1);
        (*slot)->path = must_have(strdup(path));
        (*slot)->build_id = build_id ? must_have(strdup(build_id)) : NULL;
        (*slot)->module = find_module(path, build_id);
    }
    return (*slot)->module ? *slot : NULL;
}

/* Of a function's aliases, the one that programs call is exported, plain and short. */
static unsigned rank_of(const char *name, const GElf_Sym *symbol)
{
    return (unsigned)((GELF_ST_BIND(symbol->st_info) == STB_LOCAL) << 16 |
                      size_min(strspn(name, "_"), 3) << 12 | size_min(strcspn(name, "@"), 4095));
}

const struct interval *image_symbol(struct image *image, uint64_t address)
{
    if (!image->symbols.ready) {
        int count = dwfl_module_getsymtab(image->module);
        for (int index = 1; index < count; index++) {
            GElf_Sym symbol;
            GElf_Addr start = 0;
            const char *name =
                dwfl_module_getsym_info(image->module, index, &symbol, &start, NULL, NULL, NULL);
            if (name && *name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
                GELF_ST_TYPE(symbol.st_info) != STT_TLS)
                LIST_ADD(image->symbols, (struct interval){.range = {start, start + symbol.st_size},
                                                           .name = name,
                                                           .rank = rank_of(name, &symbol)});
        }
        intervals_finish(&image->symbols);
    }
    return intervals_find(&image->symbols, address);
}

static int add_scope(Dwarf_Die *die, void *to)
{
    struct intervals *intervals = to;
    struct intervals *inner = NULL;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* Code that the linker discarded is left at address 0. */
        if (!start || start == end)
            continue;
        inner = inner ?: NEW(struct intervals, 1);
        LIST_ADD(*intervals, (struct interval){.range = {start, end}, .die = *die, .inner = inner});
    }
    return DWARF_CB_OK;
}

/* libdw's own look-ups walk a whole unit for each address, and need a table that clang omits. */
struct interval *image_unit(struct image *image, uint64_t *address)
{
    if (!image->units.ready) {
        Dwarf *debug = dwfl_module_getdwarf(image->module, &image->debug_bias);
        Dwarf_Die die;
        for (Dwarf_CU *unit = NULL;
             dwarf_get_units(debug, unit, &unit, NULL, NULL, &die, NULL) == 0;)
            add_scope(&die, &image->units);
        intervals_finish(&image->units);
    }
    *address -= image->debug_bias;
    return intervals_find(&image->units, *address);
}

struct interval *image_inner_scope(struct interval *scope, uint64_t address)
{
    if (!scope->inner->ready) {
        Dwarf_Die child;
        /* It finds the functions in namespaces too, and refuses whatever is not a unit. */
        if (dwarf_getfuncs(&scope->die, add_scope, scope->inner, 0) < 0)
            for (int end = dwarf_child(&scope->die, &child); !end;
                 end = dwarf_siblingof(&child, &child))
                add_scope(&child, scope->inner);
        intervals_finish(scope->inner);
    }
    return intervals_find(scope->inner, address);
}
