#include "preload/signals/action.h"

#include "preload/export.h"

#define RESTORER_FLAG 0x04000000

struct kernel_action action_for(signal_handler *handler)
{
    /* Debuggers and unwinders know glibc's restorer. It puts that in whatever it installs, so a
     * harmless signal is set to what it already is, and read back. */
    static void (*restorer)(void);
    if (!restorer) {
        struct kernel_action before = {0};
        struct kernel_action after = {0};
        struct sigaction same;
        action_exchange(SIGSTKFLT, NULL, &before);
        NEXT(sigaction)(SIGSTKFLT, NULL, &same);
        NEXT(sigaction)(SIGSTKFLT, &same, NULL);
        action_exchange(SIGSTKFLT, &before, &after);
        restorer = after.restorer;
    }
    return (struct kernel_action){handler, SA_SIGINFO | SA_RESTART | SA_ONSTACK | RESTORER_FLAG,
                                  restorer, UINT64_MAX};
}
