/* The only pointers are the arguments of threads that have not reached their start routine yet. */
#include "tests/support/case.h"

enum { THREADS = 90 };
static pthread_t threads[THREADS];
static _Atomic int creating, caught;
static int gate[2];

/* A pending signal catches each new thread before its start routine and holds it at the gate.
 * Should pthread_create itself wait for the thread, the thread is let go instead. */
static void delay_start(int signo)
{
    char byte = signo;
    for (int tries = 0; creating && tries < 20; tries++)
        nap(1);
    int hold = !creating;
    caught++;
    if (hold)
        TEMP_FAILURE_RETRY(read(gate[0], &byte, 1));
}

static void *body(void *block)
{
    return block;
}

APART void launch(int id, const pthread_attr_t *attr)
{
    creating = 1;
    kill(getpid(), SIGUSR1);
    expect(pthread_create(&threads[id], attr, body, make(id)) == 0);
    creating = 0;
    while (caught <= id)
        nap(1);
}

int main(void)
{
    sigset_t signals;
    pthread_attr_t attr;
    sigemptyset(&signals);
    pthread_attr_init(&attr);
    pthread_attr_setsigmask_np(&attr, &signals);
    pthread_attr_setstacksize(&attr, 256 << 10);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = delay_start}, NULL);
    expect(pipe(gate) == 0);

    for (int id = 0; id < THREADS; id++)
        launch(id, &attr);
    churn();
    close(gate[1]);
    for (int id = 0; id < THREADS; id++)
        check(join(threads[id]), id);
}
