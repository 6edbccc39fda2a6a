/* Defines the functions for a feature test that asks whether the runtime can bind textures. */
#include <cuda_runtime_api.h>

#define CUDALD_FUNCTION __attribute__((weak, visibility("hidden")))
#include "language.h"
#include "references.h"
