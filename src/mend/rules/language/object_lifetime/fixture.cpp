/* As: cpp
   Written for: 7.5
   With: -O2 -w
   Mended: silently */
#include <cuda_runtime.h>
#include <string.h>
#include "check.h"

struct List {
    List *next;
    __attribute__((noinline)) int length() { return this ? 1 + next->length() : 0; }
};

static int storage[4] = {7, 7, 7, 7};

struct Counter {
    int count;
    Counter() {}
    void *operator new(size_t size) { return memset(storage, 0, size); }
};

COMPUTE {
    List last = {0}, first = {&last};
    int length = first.length();
    Counter *volatile counter = new Counter;
    if (counter->count != 0) __builtin_trap();
    START();
    CHECK(length == 2);
    return VERDICT();
}
