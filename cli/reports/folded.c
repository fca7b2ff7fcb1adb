#include "cli/reports/folded.h"

#include "cli/reports/frames.h"

void folded_print(FILE *out, const struct report *report)
{
    const char **labels = NEW(const char *, frame_count());
    FOR_EACH_ITEM(site, report->sites) {
        struct stack stack = stack_without_startup(site->stack);
        for (size_t at = stack.count; at-- > 0;) {
            const char **label = &labels[stack.items[at]->number];
            for (const char *next = *label = *label ?: frame_label(stack.items[at]); *next; next++)
                fputc(*next == ';' ? ',' : *next, out);
            fputs(at ? ";" : "", out);
        }
        fprintf(out, "%s %ld\n", stack.count ? "" : "[unknown]", site->amount.bytes);
    }
    free(labels);
}
