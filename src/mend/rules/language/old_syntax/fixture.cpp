/* As: cpp cu
   Mended: `register` or `throw(...)` */
#include <cuda_runtime.h>
#include "check.h"

static int twice(register int number) throw(int, char) {
    if (number < 0) throw(number);
    return 2 * number;
}

COMPUTE {
    START();
    try {
        twice(twice(-4 + twice(1)));
    } catch (int thrown) {
        return thrown == -2 ? VERDICT() : 0;
    }
    return 0;
}
