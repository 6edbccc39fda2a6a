/* For objects that call a removed function. C compiles such a call with only a warning. */
#include <cuda_runtime_api.h>

#define CUDALD_FUNCTION __attribute__((weak, visibility("hidden")))
#include "cudald/language.h"
#include "cudald/removed_functions.h"
#ifdef CUDALD_WANTS_textures
#include "cudald/references.h"
#endif
