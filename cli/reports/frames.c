#include "cli/reports/frames.h"

#include <regex.h>

#define WRAPPER_NAMES                                                                           \
    "(m|c|re|z|v|sm|mem|^|_|^x|^e)alloc(ate|array|_?aligned)?(_?[0-9n]|_[0-9]+|_internal)?_?$|" \
    "(strn?|mem|wcs)dup[0-9]?$|memalign$|asprintf$|^_?obstack_|^operator new|"                  \
    "^([^(<]* )?(std|__gnu_cxx)::|^<?(alloc|core)::|^__(rust|rdl)_|^_?Py(Mem|Object)_(Raw)?"    \
    "(Malloc|Calloc|Realloc)$|^Perl_safesys"

const char *frame_address(const struct frame *frame)
{
    return printable(formatted("%s%s0x%lx", frame->module ? basename(frame->module) : "",
                               frame->module ? "+" : "", frame->offset));
}

const char *frame_label(const struct frame *frame)
{
    return frame->function ? printable(frame->function) : frame_address(frame);
}

static bool is_in(const struct frame *frame, const char *library)
{
    return frame->module && text_after(basename(frame->module), library);
}

struct stack stack_without_startup(struct stack stack)
{
    /* At most _start, then two frames in libc; a stripped program has no name for the first. */
    size_t end = stack.count;
    if (end > 2 && !is_in(stack.items[end - 1], "libc.so") &&
        compare_strings(stack.items[end - 2]->function, "__libc_start_main") == 0)
        end--;
    for (size_t dropped = 0; dropped < 2 && end > 1 && is_in(stack.items[end - 1], "libc.so");
         dropped++)
        end--;
    stack.count = end;
    return stack;
}

static bool is_wrapper(const struct frame *frame)
{
    static regex_t names;
    static bool compiled;
    if (!compiled)
        compiled = must_have(
            regcomp(&names, WRAPPER_NAMES, REG_EXTENDED | REG_ICASE | REG_NOSUB) ? NULL : &names);
    return is_in(frame, "libc.so") || is_in(frame, "libstdc++.so") ||
           (frame->function && regexec(&names, frame->function, 0, NULL, 0) == 0);
}

const struct frame *stack_head(struct stack stack)
{
    stack = stack_without_startup(stack);
    FOR_EACH_ITEM(frame, stack)
        if (!is_wrapper(*frame))
            return *frame;
    return stack.count ? stack.items[0] : NULL;
}
