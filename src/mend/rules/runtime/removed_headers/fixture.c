/* As: c cpp cu
   Mended: sm_11_atomic_functions.h, sm_13_double_functions.h */
#include <cuda_runtime.h>
#include <sm_11_atomic_functions.h>
#include <sm_13_double_functions.h>
#include <device_functions.h>
#include "check.h"

COMPUTE {
    START();
    return VERDICT();
}
