// Leaks with names worth reading: C++, inlined frames and wrappers. An argument adds more.
#include "tests/leaks/programs/rows.h"

#include <stdexcept>

namespace shop
{
struct Named {
    virtual ~Named() = default;
};

struct Priced {
    virtual ~Priced() = default;
};

struct Item : Named, Priced {
};

struct Basket {
    char *label;
    long padding[4];
};

static inline __attribute__((always_inline)) Basket *fresh_basket()
{
    return new Basket(); // line A
}

NOINLINE void open_basket(int)
{
    Basket *basket = fresh_basket(); // line B
    basket->label = strdup("a secret in the heap");
    USE(basket);
}
} // namespace shop

extern "C" NOINLINE void *xmalloc(size_t bytes)
{
    void *block = malloc(bytes);
    REQUIRE(block);
    return block;
}

extern "C" NOINLINE void print_receipt(size_t bytes)
{
    USE(xmalloc(bytes));
}

shop::Priced *volatile by_second_base;
shop::Item *volatile array_with_count;

int main(int count, char **arguments)
{
    by_second_base = new shop::Item;
    array_with_count = new shop::Item[3];
    shop::open_basket(count);
    for (int receipts = count > 1 ? atoi(arguments[1]) : 1; receipts > 0; receipts--)
        print_receipt(500);
    try {
        throw std::runtime_error("exceptions work with libunwind loaded");
    } catch (const std::exception &) {
        return 0;
    }
}
