#include "preload/sites/modules.h"

#include "heap/os/memory.h"
#include "heap/os/sys.h"
#include "heap/os/text.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

static struct module *modules;
static char executable[PATH_MAX] BULKY;

void modules_start(void)
{
    if (*executable || sys(SYS_readlink, "/proc/self/exe", executable, sizeof executable - 1) > 0)
        return;
    struct text text = TEXT_IN(executable);
    text_format(&text, "%s", (const char *)getauxval(AT_EXECFN));
}

struct range modules_loader(void)
{
    static uintptr_t end;
    struct dl_find_object found;
    if (unlikely(!load_relaxed(&end)) && _dl_find_object((void *)_r_debug.r_ldbase, &found) == 0)
        store_relaxed(&end, (uintptr_t)found.dlfo_map_end);
    return (struct range){_r_debug.r_ldbase, load_relaxed(&end)};
}

static void format_build_id(const uint8_t *notes, const ElfW(Phdr) * segment, struct text *text)
{
    size_t alignment = size_max(segment->p_align, 4);
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t content = align_up(at + sizeof *note + note->n_namesz, alignment);
        at = align_up(content + note->n_descsz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && at <= segment->p_memsz &&
            note->n_descsz <= BUILD_ID_LIMIT && strcmp((const char *)(note + 1), "GNU") == 0)
            for (size_t byte = 0; byte < note->n_descsz; byte++)
                text_format(text, "%02x", notes[content + byte]);
    }
}

static void read_build_id(const struct dl_find_object *found, struct text *text)
{
    const struct link_map *map = found->dlfo_link_map;
    const ElfW(Ehdr) *header = found->dlfo_map_start;
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    /* Where the executable's segments have gaps, the loader reports each on its own. */
    if (*map->l_name) {
        if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
            header->e_phoff + header->e_phnum * sizeof *segments > PAGE_BYTES)
            return;
        segments = (const void *)((const char *)header + header->e_phoff);
        count = header->e_phnum;
    }
    for (size_t index = 0; index < count && !text->length; index++)
        if (segments[index].p_type == PT_NOTE)
            format_build_id((const uint8_t *)(map->l_addr + segments[index].p_vaddr),
                            &segments[index], text);
}

static void format_path(const char *name, struct text *path)
{
    modules_start();
    if (!*name)
        name = executable;
    if (*name != '/' && strchr(name, '/') && sys(SYS_getcwd, path->bytes, path->capacity) > 0) {
        path->length = strlen(path->bytes);
        text_format(path, "/");
    }
    text_format(path, "%s", name);
}

static bool describes(const struct module *module, const struct dl_find_object *found)
{
    if (module->range.start != (uintptr_t)found->dlfo_map_start ||
        module->range.end != (uintptr_t)found->dlfo_map_end ||
        module->unwind_index != found->dlfo_eh_frame)
        return false;
    const char *name = found->dlfo_link_map->l_name;
    size_t name_at = size_minus(strlen(module->path), strlen(name));
    return strcmp(module->path + name_at, name) == 0;
}

union module_draft {
    struct module module;
    char bytes[sizeof(struct module) + PATH_MAX];
};

static bool draft_module(uintptr_t address, struct dl_find_object *found, union module_draft *draft)
{
    if (_dl_find_object((void *)address, found) != 0)
        return false;
    struct range range = {(uintptr_t)found->dlfo_map_start, (uintptr_t)found->dlfo_map_end};
    draft->module = (struct module){
        .range = range,
        .bias = found->dlfo_link_map->l_addr,
        .unwind_index = found->dlfo_eh_frame,
        .loaded = true,

    };
    read_build_id(found, &(struct text){draft->module.build_id, sizeof draft->module.build_id, 0});
    format_path(found->dlfo_link_map->l_name, &(struct text){draft->module.path, PATH_MAX, 0});
    return true;
}

const struct module *module_peek(uintptr_t address)
{
    static union module_draft draft BULKY;
    struct dl_find_object found;
    return draft_module(address, &found, &draft) ? &draft.module : NULL;
}

const struct module *module_at(uintptr_t address)
{
    static union module_draft draft BULKY;
    for (struct module *module = modules; module; module = module->next)
        if (module->loaded && range_has(module->range, address))
            return module;
    struct dl_find_object found;
    if (!draft_module(address, &found, &draft))
        return NULL;
    /* A plugin that is loaded again and again keeps one record, and so one set of frames. */
    for (struct module *module = modules; module; module = module->next)
        if (*module->build_id && strcmp(module->build_id, draft.module.build_id) == 0 &&
            describes(module, &found)) {
            store_relaxed(&module->loaded, true);
            return module;
        }
    size_t bytes = sizeof draft.module + strlen(draft.module.path) + 1;
    struct module *module = memory_take(bytes);
    if (!module)
        return NULL;
    draft.module.next = modules;
    modules = memcpy(module, &draft, bytes);
    return module;
}

bool modules_notice_unloading(void)
{
    bool any = false;
    for (struct module *module = modules; module; module = module->next) {
        struct dl_find_object found;
        if (module->loaded && (_dl_find_object((void *)module->range.start, &found) != 0 ||
                               !describes(module, &found))) {
            store_relaxed(&module->loaded, false);
            any = true;
        }
    }
    return any;
}
