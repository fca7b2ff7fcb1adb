/* The two halves of the page, as preload/page.mk puts them together. */

.macro embed name, file
    .globl \name
    .hidden \name
\name:
    .incbin "\file"
    .byte 0
.endm

    /* Apart from .rodata, so that what every process reads stays on as few pages. */
    .section dustpan_page, "a"
    embed page_head, head.html
    embed page_tail, tail.html

    .section .note.GNU-stack, "", @progbits
