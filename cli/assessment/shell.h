/* Words as they must be typed to a shell. The result is always one printable line. */
#pragma once

#include "cli/common.h"

const char *shell_quote(const char *word);

/* `words` ends with NULL. */
const char *shell_join(char *const *words);
