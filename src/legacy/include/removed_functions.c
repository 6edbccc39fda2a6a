/* For objects that call a removed function. C compiles such a call with only a warning. */
#include <cuda_runtime_api.h>

#define CUDALD_FUNCTION __attribute__((weak, visibility("hidden")))
#include "cudald/removed_functions.h"
