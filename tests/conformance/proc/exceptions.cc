/* Exceptions in flight or stored, over-aligned new and bad_alloc all behave through churn. */
#include "tests/support/case.h"
#include <exception>
#include <memory>
#include <new>
#include <vector>

struct Error {
    void *slots[9];
    Error()
    {
        make_all(slots, COUNT(slots));
    }
    void inspect() const
    {
        check_all(slots, COUNT(slots));
    }
};

struct ChurnsWhileUnwinding {
    ~ChurnsWhileUnwinding()
    {
        churn();
    }
};

template <size_t Alignment> struct alignas(Alignment) Aligned {
    char bytes[Alignment];
    Aligned()
    {
        expect(address() % Alignment == 0);
        fill(bytes, Alignment, 0);
    }
    ~Aligned()
    {
        verify(bytes, Alignment, 0);
    }
    __attribute__((noinline)) uintptr_t address() const
    {
        const void *hidden = this;
        __asm__("" : "+r"(hidden));
        return (uintptr_t)hidden;
    }
};

APART void raise_error()
{
    throw Error();
}

int main()
{
    std::vector<std::exception_ptr> stored;
    std::vector<std::unique_ptr<Aligned<64>>> lines;
    std::vector<std::unique_ptr<Aligned<PAGE>[]>> pages;
    for (int i = 0; i < 100; i++) {
        stored.push_back(std::make_exception_ptr(Error()));
        lines.emplace_back(new Aligned<64>);
        pages.emplace_back(new Aligned<PAGE>[3]);
    }
    try {
        ChurnsWhileUnwinding guard;
        raise_error();
    } catch (const Error &error) {
        error.inspect();
    }
    for (auto &pointer : stored)
        try {
            std::rethrow_exception(pointer);
        } catch (const Error &error) {
            error.inspect();
        }
    volatile size_t impossible = (size_t)1 << 62;
    expect(operator new(impossible, std::nothrow) == nullptr);
    try {
        keep(operator new(impossible));
        fail("new did not throw");
    } catch (const std::bad_alloc &) {
    }
}
