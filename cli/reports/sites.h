/* Sites and their stacks, as text. */
#pragma once

#include "cli/reports/words.h"

/* "open_basket (shop.c:12)" */
const char *head_text(struct stack stack);

/* The kinds are all LEAK_KINDS, or none is. Returns how many of their sites did not fit in *room.
 */
size_t sites_print(struct text_style style, const struct report *report, unsigned kinds,
                   const char *sign, size_t *room);
void sites_print_left_out(struct text_style style, size_t count);
