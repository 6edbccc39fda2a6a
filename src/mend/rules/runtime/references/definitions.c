/* For a probe that asks whether the runtime binds textures. */
#include <cuda_runtime_api.h>

#define CUDALD_FUNCTION __attribute__((weak, visibility("hidden")))
#include "language.h"
#include "references.h"
