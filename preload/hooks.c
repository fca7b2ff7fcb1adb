#include "preload/hooks.h"

#include "preload/options/options.h"
#include "preload/report/log.h"
#include "preload/report/report.h"
#include "preload/report/timeline.h"
#include "preload/sites/capture.h"
#include "preload/sites/live_state.h"
#include "preload/sites/modules.h"
#include "preload/threads.h"
#include "scan/assess/ledger.h"
#include "scan/gc.h"

/* Requests are repeated until they are answered, since one may come at a bad moment. */
static void *last_token;

struct call {
    struct live_state caller;
    const siginfo_t *request;
    int signal;
    unsigned status;
};

/* The collector's lock keeps reports apart, and its stack has room for them. */
static void run_alone(void (*work)(void *), struct call *call)
{
    if (!threads_attach() || !gc_exclude())
        return;
    world_enter(work, call);
    gc_admit();
}

static void start(void *unused)
{
    (void)unused;
    timeline_start();
    log_start(options_claim_outputs());
    report_start();
}

void hooks_start(void)
{
    capture_start();
    /* Most processes write nothing, and so need neither the lock nor the stack. */
    if (options.log || report_is_wanted())
        run_alone(start, NULL);
    else
        start(NULL);
}

void hooks_collected(const struct gc_event *event)
{
    timeline_add(event);
    log_collection(event);
}

bool hooks_want_finish(void)
{
    return report_is_wanted();
}

static void finish(void *argument)
{
    struct call *call = argument;
    call->status = report_finish(call->signal, &call->caller);
}

unsigned hooks_finish(int signal)
{
    if (!report_is_wanted())
        return 0;
    struct call call = {.caller = live_state_find(signal), .signal = signal};
    run_alone(finish, &call);
    return call.status;
}

static void open_outputs(void *unused)
{
    (void)unused;
    log_before_confinement();
    report_before_confinement();
}

void hooks_before_confinement(void)
{
    modules_start();
    if (options.log || options.json || options.html)
        run_alone(open_outputs, NULL);
}

static void report_hidden(void *unused)
{
    (void)unused;
    report_hidden_before_exec();
}

void hooks_around_exec(bool before)
{
    /* A search along PATH tries many times. */
    static bool reported;
    if (before && !reported && load_relaxed(&ledger.any_hidden))
        reported = world_enter(report_hidden, NULL);
    log_around_exec(before);
    report_around_exec(before);
}

void hooks_before_fork(void)
{
    capture_before_fork();
}

static void start_child(void *unused)
{
    (void)unused;
    log_after_fork();
    report_after_fork();
}

void hooks_after_fork(bool in_child)
{
    capture_after_fork(in_child);
    if (in_child)
        timeline_after_fork();
    if (in_child && (options.log || report_is_wanted()))
        run_alone(start_child, NULL);
}

enum request_kind hooks_request_kind(const siginfo_t *info)
{
    bool known = info->si_code == SI_QUEUE && info->si_errno >= REQUEST_STATS &&
                 info->si_errno <= REQUEST_SNAPSHOT &&
                 info->si_value.sival_ptr != load_relaxed(&last_token);
    return known ? (enum request_kind)info->si_errno : 0;
}

static void answer(void *argument)
{
    const struct call *call = argument;
    enum request_kind kind = hooks_request_kind(call->request);
    if (!kind)
        return;
    store_relaxed(&last_token, call->request->si_value.sival_ptr);
    report_answer(kind, (uintptr_t)last_token, &call->caller);
}

void hooks_request(const siginfo_t *request)
{
    if (hooks_request_kind(request))
        run_alone(answer, &(struct call){.caller = live_state_find(0), .request = request});
}
