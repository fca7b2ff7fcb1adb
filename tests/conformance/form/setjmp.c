/* Each block is known only by the mangled rbp in a jump buffer, in data or in another block. */
#include "tests/support/case.h"

#include <setjmp.h>

/* With a block: calls _setjmp with it in rbp, and returns NULL. Without: jumps back into that
 * call, made from the same depth, and returns what rbp then holds. */
void *through_rbp(jmp_buf buffer, void *block);
__asm__(".text\nthrough_rbp:\n"
        ".irp r,rbx,rbp,r12,r13,r14,r15,rax\npush %\\r\n.endr\n"
        "test %rsi, %rsi; jz 1f\n"
        "mov %rsi, %rbp; call _setjmp@PLT\n"
        "test %eax, %eax; cmovnz %rbp, %rax\n"
        ".irp r,rcx,r15,r14,r13,r12,rbp,rbx\npop %\\r\n.endr\nret\n"
        "1: mov $1, %esi; call _longjmp@PLT");

static jmp_buf in_data[BLOCKS], *in_heap;

APART void visit(bool planting)
{
    for (int id = 0; id < 2 * BLOCKS; id++) {
        jmp_buf *buffer = id < BLOCKS ? &in_data[id] : &in_heap[id - BLOCKS];
        void *found = through_rbp(*buffer, planting ? make(id) : NULL);
        if (!planting)
            check(found, id);
    }
}

int main(void)
{
    expect((in_heap = malloc(sizeof in_data)) != NULL);
    visit(true);
    churn();
    visit(false);
    keep(in_heap);
}
