#include "cli/suppressions/generate.h"

#include "cli/reports/frames.h"

enum { FRAME_LIMIT = 24 };

/* A character that cannot be written in an entry becomes the wildcard for one. */
static void print_frame(FILE *out, const struct frame *frame)
{
    if (frame->function)
        fprintf(out, "   fun:%s\n", printable(frame->symbol ?: frame->function));
    else if (frame->module)
        fprintf(out, "   obj:*/%s\n", frame_address(frame));
    else
        fputs("   obj:*\n", out);
}

void rules_generate(FILE *out, const struct report *report)
{
    FOR_EACH_ITEM(site, report->sites) {
        struct stack stack = stack_without_startup(site->stack);
        if (site->kind == SITE_REACHABLE || !stack.count)
            continue;
        fprintf(out, "{\n   %s leak from %s\n   Memcheck:Leak\n   match-leak-kinds: %s\n",
                site_kind_names[site->kind], frame_label(stack_head(stack)),
                site->kind == SITE_POSSIBLE ? "possible" : "definite,indirect");
        fputs("   fun:*\n", out);
        for (size_t at = 0; at < size_min(stack.count, FRAME_LIMIT); at++)
            print_frame(out, stack.items[at]);
        fputs("}\n", out);
    }
}
