#include "cli/symbols/symbols.h"

#include "cli/symbols/image.h"

#include <dwarf.h>
#include <libiberty/demangle.h>

enum { INLINE_LIMIT = 64 };

static void set_name(struct frame *frame, const char *symbol)
{
    if (!symbol)
        return;
    symbol = printable(must_have(strndup(symbol, strcspn(symbol, "@"))));
    /* A compiler's copy of a function, such as f.part.0 or f.cold, is still that function. */
    const char *base = must_have(strndup(symbol, strcspn(symbol, ".") ?: strlen(symbol)));
    const int style = DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
    frame->function = printable(cplus_demangle(base, style) ?: cplus_demangle(symbol, style) ?: base);
    frame->symbol = strcmp(symbol, frame->function) ? symbol : NULL;
}

static const char *name_of(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *linkage =
        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    return linkage && text_after(linkage, "_Z") ? linkage : dwarf_diename(die);
}

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return (unsigned)number;
}

static void set_source(struct frame *frame, Dwarf_Die *unit, const char *file, unsigned line)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (file && *file != '/' && folder && *folder == '/')
        file = formatted("%s/%s", folder, text_after(file, "./") ?: file);
    frame->file = file ? printable(file) : NULL;
    frame->line = file ? line : 0;
}

/* Adds the inlined frames, and leaves the real frame's line in `frame`. */
static void resolve_lines(struct image *image, struct frame *frame, struct stack *frames)
{
    uint64_t address = frame->offset;
    struct interval *unit = image_unit(image, &address);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    int number = 0;
    if (!line || dwarf_lineno(line, &number) != 0)
        return;
    set_source(frame, &unit->die, dwarf_linesrc(line, NULL, NULL), (unsigned)number);
    struct interval *scope = image_inner_scope(unit, address);
    if (!scope)
        return;
    if (!frame->function)
        set_name(frame, name_of(&scope->die));

    Dwarf_Die inlined[INLINE_LIMIT];
    size_t count = 0;
    while (count < INLINE_LIMIT && (scope = image_inner_scope(scope, address)))
        if (dwarf_tag(&scope->die) == DW_TAG_inlined_subroutine)
            inlined[count++] = scope->die;
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(&unit->die, &files, NULL);
    while (count--) {
        struct frame inner = *frame;
        inner.inlined = true;
        set_name(&inner, name_of(&inlined[count]));
        LIST_ADD(*frames, frame_intern(inner));
        set_source(frame, &unit->die,
                   dwarf_filesrc(files, number_of(&inlined[count], DW_AT_call_file), NULL, NULL),
                   number_of(&inlined[count], DW_AT_call_line));
    }
}

/* Unpacking libc's debug information can take longer than the program ran, and its lines tell
 * little about a leak in a program. */
static bool wants_lines(const struct frame *frame)
{
    return !text_after(basename(frame->module), "libc.so") &&
           !text_after(basename(frame->module), "ld-linux");
}

static struct stack resolve(struct frame place)
{
    struct stack frames = {0};
    struct image *image = place.module ? image_open(place.module, place.build_id) : NULL;
    const struct interval *symbol = image ? image_symbol(image, place.offset) : NULL;
    set_name(&place, symbol ? symbol->name : place.function);
    if (image && wants_lines(&place))
        resolve_lines(image, &place, &frames);
    LIST_ADD(frames, frame_intern(place));
    return frames;
}

/* The processes of a tree mostly pass through the same places. */
struct stack symbols_resolve(struct frame place)
{
    static LIST(struct stack) resolved; /* by the number of the place */
    size_t number = frame_intern(place)->number;
    while (resolved.count <= number)
        LIST_ADD(resolved, (struct stack){0});
    if (!resolved.items[number].count)
        resolved.items[number] = resolve(place);
    return resolved.items[number];
}

const char *symbols_name_variable(struct frame place)
{
    struct image *image = image_open(place.module, place.build_id);
    const struct interval *symbol = image ? image_symbol(image, place.offset) : NULL;
    if (!symbol)
        return formatted("0x%lx", place.offset);
    set_name(&place, symbol->name);
    uint64_t within = place.offset - symbol->range.start;
    return within ? formatted("%s+0x%lx", place.function, within) : place.function;
}
