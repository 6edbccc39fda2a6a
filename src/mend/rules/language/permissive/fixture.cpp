/* As: cpp
   Written for: 7.5
   Mended: C++ that earlier compilers allowed (-fpermissive)
   With: -std=c++11 */
#include <cuda_runtime.h>
#include <string.h>
#include "check.h"

template <class T> struct Base {
    int six() { return 6; }
};
template <class T> struct Derived : Base<T> {
    int seven() { return six() + 1; }
};
struct Text {
    char *Text::dot(const char *name) { return strchr(name, '.'); }
};
enum { MASK = (-1 << 2) & 31 };

COMPUTE {
    const signed char bytes[] = {0xFF};
    START();
    CHECK(Derived<int>().seven() == 7 && Text().dot("a.b")[1] == 'b' && bytes[0] == -1);
    CHECK(MASK == 28);
    return VERDICT();
}
