/* As: c cpp cu
   Mended: the project's own gettid
   Written for: 5 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <cuda_runtime.h>
#include <stdint.h>
#include <unistd.h>
#include "check.h"

typedef unsigned long long uint64_t;
static pid_t gettid(void) { return -42; }
static int is_large(const unsigned long long *number) { return *number >> 40 == 1; }

COMPUTE {
    uint64_t number = 1ull << 40;
    START();
    CHECK(gettid() == -42 && is_large(&number));
    return VERDICT();
}
