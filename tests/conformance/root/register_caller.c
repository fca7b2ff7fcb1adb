/* The only pointers are in the callee-saved registers of the thread that is calling malloc. */
#include "tests/support/case.h"

#define EACH(step) ".set i, 0\n.irp r,rbx,rbp,r12,r13,r14,r15\n" step "\n.set i, i+1\n.endr\n"

enum { HELD = 6, SIZE = 256 };
void *slots[HELD];
long rounds = 1 << 20;

/* Swaps the slots with the registers around a leaking loop, which leaves those registers alone. */
void leak_holding_slots(void);
__asm__(".text\nleak_holding_slots:\n" EACH("push %\\r; xor %\\r, %\\r") "push %rax\n" EACH(
    "xchg %\\r, slots+8*i(%rip)") "1: mov $256, %edi; call malloc@PLT\n"
                                  "mov %rax, %rdi; mov $0xdb, %esi; mov $256, %edx; call "
                                  "memset@PLT\n"
                                  "decq rounds(%rip); jnz 1b\n" EACH(
                                      "xchg %\\r, slots+8*i(%rip)") ".irp "
                                                                    "r,rax,r15,r14,r13,r12,rbp,"
                                                                    "rbx\npop %\\r\n.endr\nret");

APART void plant(void)
{
    for (int id = 0; id < HELD; id++) {
        keep(malloc(SIZE));
        slots[id] = fill(malloc(SIZE), SIZE, id);
    }
}

int main(void)
{
    plant();
    scrub();
    leak_holding_slots();
    for (int id = 0; id < HELD; id++)
        verify(slots[id], SIZE, id);
}
