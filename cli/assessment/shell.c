#include "cli/assessment/shell.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

static void write_word(FILE *out, const char *word)
{
    /* zsh expands a leading =. */
    if (*word && *word != '=' && !word[strspn(word, PLAIN)]) {
        fputs(word, out);
        return;
    }
    const char *shown = printable(word);
    bool escaping = strcmp(shown, word) != 0;
    fputs(escaping ? "$'" : "'", out);
    for (; *word; word++, shown++) {
        if (!escaping && *word == '\'')
            fputs("'\\''", out);
        else if (*word == '\n')
            fputs("\\n", out);
        else if (*word != *shown)
            fprintf(out, "\\%03o", (unsigned char)*word);
        else
            fprintf(out, "%s%c", escaping && strchr("'\\", *word) ? "\\" : "", *word);
    }
    fputc('\'', out);
}

const char *shell_join(char *const *words)
{
    char *line = NULL;
    size_t length = 0;
    FILE *out = must_have(open_memstream(&line, &length));
    for (; *words; words++) {
        write_word(out, *words);
        fputs(words[1] ? " " : "", out);
    }
    fclose(out);
    return must_have(line);
}

const char *shell_quote(const char *word)
{
    return shell_join((char *[]){(char *)word, NULL});
}
