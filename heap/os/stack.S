/* See stack.h. */
    .text
    .globl stack_call
    .hidden stack_call
    .type stack_call, @function
stack_call:
    .cfi_startproc
    .irp name, rbp, rbx, r12, r13, r14, r15
    push %\name
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\name, 0
    .endr
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rsp, (%rcx)
    mov %rdx, %rsp
    call *%rsi
    lea 40(%rbp), %rsp
    pop %rbp
    .cfi_def_cfa %rsp, 8
    .irp name, rbp, rbx, r12, r13, r14, r15
    .cfi_restore %\name
    .endr
    ret
    .cfi_endproc
    .size stack_call, . - stack_call

    .section .note.GNU-stack, "", @progbits
