/* Every form of new and delete works, what they leak comes back, and the new-handler is asked. */
#include "tests/support/case.h"

#include <new>
#include <string>

namespace
{

enum { FORMS = 8 };
constexpr std::align_val_t wide{256};

void *allocate(int id)
{
    size_t size = size_of(id);
    switch (id % FORMS) {
    case 0:
        return operator new(size);
    case 1:
        return operator new[](size);
    case 2:
        return operator new(size, std::nothrow);
    case 3:
        return operator new[](size, std::nothrow);
    case 4:
        return operator new(size, wide);
    case 5:
        return operator new[](size, wide);
    case 6:
        return operator new(size, wide, std::nothrow);
    default:
        return operator new[](size, wide, std::nothrow);
    }
}

void release(void *block, int id)
{
    switch (id % FORMS) {
    case 0:
        return operator delete(block, size_of(id));
    case 1:
        return operator delete[](block);
    case 2:
        return operator delete(block, std::nothrow);
    case 3:
        return operator delete[](block, size_of(id));
    case 4:
        return operator delete(block, size_of(id), wide);
    case 5:
        return operator delete[](block, wide);
    case 6:
        return operator delete(block, wide, std::nothrow);
    default:
        return operator delete[](block, size_of(id), wide);
    }
}

int handler_calls;

void give_up_on_third_call()
{
    if (++handler_calls == 3)
        std::set_new_handler(nullptr);
}

} // namespace

int main()
{
    static void *slots[BLOCKS];
    for (int id = 0; id < BLOCKS; id++) {
        slots[id] = fill(allocate(id), size_of(id), id);
        expect(id % FORMS < 4 || (uintptr_t)slots[id] % 256 == 0);
    }
    for (int id = 0; id < 15000; id++) {
        fill(allocate(id), size_of(id), BLOCKS);
        keep(new std::string(1000, 'x'));
    }
    for (int id = 0; id < BLOCKS; id++) {
        check(slots[id], id);
        release(slots[id], id);
    }
    volatile size_t impossible = (size_t)1 << 62;
    std::set_new_handler(give_up_on_third_call);
    expect(operator new(impossible, wide, std::nothrow) == nullptr &&handler_calls == 3);
}
