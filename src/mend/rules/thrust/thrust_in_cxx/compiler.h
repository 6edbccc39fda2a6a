/* Thrust, CUB and libcu++ learn here which compiler reads them. */
#pragma GCC system_header
#pragma push_macro("__NVCC__")
#ifndef __CUDACC__
#undef __NVCC__
#endif
#include_next <cuda/std/__cccl/compiler.h>
#pragma pop_macro("__NVCC__")
