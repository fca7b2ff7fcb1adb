/* Static data and a mapping, both long left alone, get the only pointers to young blocks. */
#include "tests/support/case.h"

static _Alignas(PAGE) void *in_data[PAGE / 8];

int main(void)
{
    void **written = map(PAGE, MAP_PRIVATE), **untouched = map(MB, MAP_PRIVATE);
    void **discarded = map(PAGE, MAP_PRIVATE);
    void **tables[] = {in_data, written, untouched + MB / 16, discarded};
    in_data[0] = written[0] = discarded[0] = tables;
    churn();
    expect(madvise(discarded, PAGE, MADV_DONTNEED) == 0);
    for (int id = 0; id < BLOCKS; id++) {
        for (int i = 0; i < COUNT(tables); i++)
            make_into(&tables[i][id], id);
        leak_between_stores(id);
    }
    churn();
    for (int i = 0; i < COUNT(tables); i++)
        check_all(tables[i], BLOCKS);
}
