#include "preload/report/page.h"

#include "heap/os/sys.h"
#include "preload/report/page/template.h"

#include <string.h>

long page_write(const struct record *record, int fd)
{
    struct record compact = *record;
    compact.compact = true;
    long result = sys_write_all(fd, page_head, strlen(page_head));
    result = result ?: record_write(&compact, fd, 0);
    return result ?: sys_write_all(fd, page_tail, strlen(page_tail));
}
