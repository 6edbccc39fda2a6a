/* Today's half, with its bits under their old name. It has no conversions and no operators, as it had none: they
   would take the bits in `half one = {0x3c00}` for a number, and clash with the project's own. */
#pragma GCC system_header
#define __CUDA_NO_HALF_CONVERSIONS__ 1
#define __CUDA_NO_HALF_OPERATORS__ 1
#define __CUDA_NO_HALF2_OPERATORS__ 1

/* What cuda_fp16.h includes must not see the two macros. */
#include <cstring>
#include <utility>
#include <vector_functions.h>

#define __x x
#define protected public
#include <cuda_fp16.h>
#undef protected
#undef __x
