/* Declares today's half with its bits under their old name. The old type had no conversions and no
   operators, so this one has none either. They would take the bits in `half one = {0x3c00}` for a
   number, and would clash with the project's own. */
#pragma GCC system_header
#define __CUDA_NO_HALF_CONVERSIONS__ 1
#define __CUDA_NO_HALF_OPERATORS__ 1
#define __CUDA_NO_HALF2_OPERATORS__ 1

/* The headers that cuda_fp16.h includes are read first, so that they do not see the two macros. */
#include <cstring>
#include <utility>
#include <vector_functions.h>

#define __x x
#define protected public
#include <cuda_fp16.h>
#undef protected
#undef __x
