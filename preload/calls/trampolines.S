/* Interposed functions that must leave no frame of ours on the stack. */
#include <sys/syscall.h>

    .text

/* Calls before_NAME with the same arguments, and jumps to the function that it returns. */
.macro DETOUR name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    call before_\name
    mov %rax, %r11
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size \name, . - \name
.endm

/* These search from their caller's address. */
DETOUR dlopen
DETOUR dlmopen
/* This takes any number of arguments. */
DETOUR makecontext

/* The child runs on this stack and overwrites the return address, so that waits in a register.
 * vfork_depth is raised for as long as the child has the thread's TLS. */
    .globl vfork, __vfork
    .type vfork, @function
    .type __vfork, @function
vfork:
__vfork:
    .cfi_startproc
    pop %rdi
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rdi
    mov vfork_depth@gottpoff(%rip), %rsi
    incl %fs:(%rsi)
    mov $SYS_vfork, %eax
    syscall
    push %rdi
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rip, -8
    test %eax, %eax
    jz 1f
    decl %fs:(%rsi)
    test %eax, %eax
    jns 1f
    neg %eax
    push %rax
    .cfi_adjust_cfa_offset 8
    call __errno_location@PLT
    pop %rcx
    .cfi_adjust_cfa_offset -8
    mov %ecx, (%rax)
    mov $-1, %eax
1:  ret
    .cfi_endproc
    .size vfork, . - vfork
    .size __vfork, . - __vfork

    .section .note.GNU-stack, "", @progbits
