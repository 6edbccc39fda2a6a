/* For objects that call a removed function. */
#include <cuda_runtime_api.h>

#define CUDALD_FUNCTION __attribute__((weak, visibility("hidden")))
#include "language.h"
#include "removed_functions.h"
