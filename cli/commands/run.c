#include "cli/commands/commands.h"
#include "cli/launch/preload.h"
#include "cli/launch/program.h"
#include "cli/output.h"

int command_run(struct invocation *invocation)
{
    const struct options *given = &invocation->options;
    if (given->max_heap && given->min_heap > given->max_heap)
        fail("--min-heap is larger than --max-heap");
    preload_check();
    const char *path = program_resolve(invocation->operands[0]);
    output_check("json", given->json);
    output_check("html", given->html);
    output_start_log(given->log);
    preload_export(invocation, 0);
    program_execute(path, invocation->operands);
}
