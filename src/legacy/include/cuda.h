/* Stands before the toolkit's header of this name, and adds what an old source needs. */
#pragma GCC system_header
#include_next <cuda.h>

/* A project may have a cuda.h of its own. */
#ifdef __cuda_cuda_h__
#include "cudald/driver_calls.h"
#endif
