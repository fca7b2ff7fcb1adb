#include "preload/options/spelling.h"

#include <string.h>

enum { WORD_LIMIT = 64, SHORTEST_ABBREVIATION = 3 };

static int plain(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A' + 'a';
    return letter == '_' ? '-' : letter;
}

size_t spelling_distance(const char *typed, const char *known, size_t known_length)
{
    size_t typed_length = strlen(typed);
    if (typed_length > WORD_LIMIT || known_length > WORD_LIMIT)
        return SIZE_MAX;
    size_t row[WORD_LIMIT + 1];
    for (size_t column = 0; column <= WORD_LIMIT; column++)
        row[column] = column;
    for (size_t at = 0; at < typed_length; at++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= known_length; column++) {
            size_t replaced = diagonal + (plain(typed[at]) != plain(known[column - 1]));
            diagonal = row[column];
            row[column] = size_min(replaced, size_min(row[column], row[column - 1]) + 1);
        }
    }
    bool cut_short = typed_length >= SHORTEST_ABBREVIATION && typed_length < known_length &&
                     row[typed_length] == 0;
    return cut_short ? 1 : row[known_length];
}
