/* Defines the removed functions, for the link of objects that call them. */
#include <cuda_runtime_api.h>

#define CUDALD_FUNCTION __attribute__((weak, visibility("hidden")))
#include "language.h"
#include "removed_functions.h"
