/* Stands before the toolkit's header of this name, and adds what an old source needs. */
#pragma GCC system_header
#include_next <cuda_gl_interop.h>
#include "cudald/runtime.h"
