#include "cli/reports/words.h"

const char *paint(struct text_style style, const char *color, const char *text)
{
    return style.color ? formatted("\033[%sm%s\033[0m", color, text) : text;
}

const char *counted(int64_t count, const char *noun)
{
    return formatted("%ld %s%s", count, noun,
                     count == 1                      ? ""
                     : noun[strlen(noun) - 1] == 's' ? "es"
                                                     : "s");
}

const char *bytes_text(int64_t bytes)
{
    if (bytes < (int64_t)MIB)
        return counted(bytes, "byte");
    bool huge = bytes >= (int64_t)GIB;
    return formatted("%ld bytes (%.1f %s)", bytes, (double)bytes / (double)(huge ? GIB : MIB),
                     huge ? "GiB" : "MiB");
}

const char *amount_text(struct amount amount)
{
    return formatted("%s in %s", bytes_text(amount.bytes), counted(amount.blocks, "block"));
}

const char *process_text(const struct process *process)
{
    return printable(formatted("%s (pid %ld)", process->program, process->pid));
}

const char *size_text(double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < KIB)
        return counted((int64_t)bytes, "byte");
    size_t unit = 0;
    while ((bytes /= KIB) >= KIB && unit + 1 < COUNT_OF(units))
        unit++;
    return formatted("%.*f %s", bytes == (double)(int64_t)bytes ? 0 : 1, bytes, units[unit]);
}

const char *share_text(double part, double whole)
{
    double percent = whole > 0 ? 100 * part / whole : 0;
    if (percent > 0 && percent < 0.1)
        return "<0.1%";
    return formatted("%.*f%%", percent > 0 && percent < 10 ? 1 : 0, percent);
}
