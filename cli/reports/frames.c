#include "cli/reports/frames.h"

#include <regex.h>

/* Each is tried on a function's name, and a match makes it an allocation wrapper. */
static const char *const wrapper_names[] = {
    "^[^(]*(m|c|re|z)alloc(array|[0-9]|_[a-z0-9]*)?($|\\()",
    "(^|^[xe]|_|::|mem)alloc(ate|_aligned)?($|\\()",
    "((strn?|mem|wcs)dup[0-9]?|memalign|asprintf)($|\\()",
    "^(operator new|_?obstack_|__(rust|rdl)_|<?(alloc|core|std|__gnu_cxx)::)",
};

/* A function that is named for leaking or testing is the place itself. */
#define TELLING_NAMES "^[^(<]*(leak|lose|lost|test)"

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

static bool name_matches(const char *name, const char *expression, regex_t **compiled)
{
    if (!*compiled) {
        *compiled = NEW(regex_t, 1);
        must_have(regcomp(*compiled, expression, REG_EXTENDED | REG_ICASE | REG_NOSUB) ? NULL
                                                                                       : *compiled);
    }
    return regexec(*compiled, name, 0, NULL, 0) == 0;
}

static bool is_wrapper(const struct frame *frame)
{
    static regex_t *wrappers[COUNT_OF(wrapper_names)];
    static regex_t *telling;
    if (is_in(frame, "libc.so") || is_in(frame, "libstdc++.so"))
        return true;
    if (!frame->function || name_matches(frame->function, TELLING_NAMES, &telling))
        return false;
    for (size_t index = 0; index < COUNT_OF(wrapper_names); index++)
        if (name_matches(frame->function, wrapper_names[index], &wrappers[index]))
            return true;
    /* An inlined member of a library template has no qualified name, but its file tells. */
    return frame->file && strstr(frame->file, "/include/c++/");
}

const struct frame *stack_head(struct stack stack)
{
    stack = stack_without_startup(stack);
    FOR_EACH_ITEM(frame, stack)
        if (!is_wrapper(*frame))
            return *frame;
    return stack.count ? stack.items[0] : NULL;
}
