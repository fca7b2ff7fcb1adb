/* Why the pin check would not let something be copied. */
#pragma once

// clang-format off
#define REFUSALS(each)                                                                       \
    /* By where a reference lies. */                                                         \
    each(REGISTER, "register") each(STACK, "stack") each(DATA_SEGMENT, "data_segment")       \
    each(MAPPING, "mapping") each(KERNEL, "kernel")                                          \
    /* By the form of a reference inside a block. */                                         \
    each(INTERIOR, "interior") each(TAGGED, "tagged") each(UNALIGNED, "unaligned")           \
    each(MANGLED, "mangled")                                                                 \
    /* By the block itself. */                                                               \
    each(TOO_LARGE, "too_large") each(SAMPLED, "sampled") each(HIDDEN, "hidden_pointers")    \
    each(DECLARED, "declared")                                                               \
    /* By its pages. */                                                                      \
    each(LOCKED, "locked") each(REPROTECTED, "reprotected") each(IN_IO, "in_io")             \
    each(FUTEX, "futex")
// clang-format on

#define REFUSAL_CONSTANT(constant, name) REFUSED_##constant,
enum refusal { NOT_REFUSED, REFUSALS(REFUSAL_CONSTANT) REFUSAL_COUNT };

static inline const char *refusal_name(enum refusal refusal)
{
#define REFUSAL_NAME(constant, name) name,
    static const char *const names[] = {"none", REFUSALS(REFUSAL_NAME)};
    return names[refusal];
}
