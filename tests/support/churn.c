#include "tests/support/case.h"

static _Atomic bool churn_running;

void scrub(void)
{
    if (__builtin_cpu_supports("avx512f"))
        __asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                         "vpxord %zmm\\n, %zmm\\n, %zmm\\n\n.endr");
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vzeroall");
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                     "pxor %%xmm\\n, %%xmm\\n\n.endr\n"
                     "sub $32768, %%rsp; mov %%rsp, %%rdi; mov $4096, %%ecx\n"
                     "xor %%eax, %%eax; rep stosq; add $32768, %%rsp\n"
                     ".irp r,rdx,rsi,rdi,r8,r9,r10,r11\nxor %%\\r, %%\\r\n.endr"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory", "cc");
}

void leak(int megabytes)
{
    void *recent = NULL;
    for (int round = 0; round < megabytes; round++) {
        if (round % 32 == 0)
            recent = NULL;
        for (int kind = 0; kind < SIZE_KINDS; kind++)
            for (size_t size = size_of(kind), done = 0; done < 110000; done += size) {
                void **block = malloc(size);
                expect(block != NULL);
                memset(block, 0xdb, size);
                if (round >= megabytes / 2) {
                    *block = recent;
                    recent = block;
                }
                keep(block);
            }
    }
}

void churn(void)
{
    scrub();
    leak(256);
}

void leak_between_stores(int id)
{
    if (id % 18 == 17) {
        scrub();
        leak(8);
    }
}

static void *paced_churn(void *unused)
{
    long began = now_ms();
    for (long step = 1; step <= 24; step++) {
        leak(16);
        nap(began + step * 50 - now_ms());
    }
    churn_running = false;
    return unused;
}

pthread_t start_churn(void)
{
    churn_running = true;
    scrub();
    return start(paced_churn, NULL);
}

bool churning(void)
{
    return churn_running;
}

void sit_out_churn(void)
{
    scrub();
    meet();
    meet();
}

void churn_while_others_sit(void)
{
    meet();
    churn();
    meet();
}

void guard_through_churn(void **slots)
{
    make_all(slots, BLOCKS);
    churn();
    check_all(slots, BLOCKS);
}

void *hold_on_stack(void *unused)
{
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    sit_out_churn();
    check_all(slots, BLOCKS);
    return unused;
}

void spin_through_churn(void)
{
    void *slots[BLOCKS];
    make_all(slots, BLOCKS);
    pthread_t churner = start_churn();
    while (churning())
        continue;
    join(churner);
    check_all(slots, BLOCKS);
}
