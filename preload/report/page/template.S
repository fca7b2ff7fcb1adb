/* The two halves of the page, as preload/page.mk puts them together. */

.macro embed name, file
    .globl \name
    .hidden \name
\name:
    .incbin "\file"
    .byte 0
.endm

    /* The linker gives this section a segment of its own. In .rodata, the kernel would map it into
     * every process along with its neighbours. */
    .section .lrodata, "a"
    embed page_head, head.html
    embed page_tail, tail.html

    .section .note.GNU-stack, "", @progbits
