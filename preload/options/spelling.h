/* Finds what a mistyped word was meant to be. */
#pragma once

#include "heap/os/base.h"

/* Edits between two words, or SIZE_MAX for absurdly long ones. Letter case, and _ for -, are no
 * difference; a word cut short is one edit. */
size_t spelling_distance(const char *typed, const char *known, size_t known_length);
