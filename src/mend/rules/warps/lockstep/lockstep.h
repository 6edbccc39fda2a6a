/* This file stands before the toolkit's cuda_runtime.h, which nvcc includes first. The macros must
   agree with the PTX's target, because CUB chooses its code by both. */
#pragma GCC system_header

#if defined __CUDACC__ && defined CUDALD_ARCH
#undef __CUDA_ARCH_LIST__
#define __CUDA_ARCH_LIST__ CUDALD_ARCH
#ifdef __CUDA_ARCH__
#undef __CUDA_ARCH__
#define __CUDA_ARCH__ CUDALD_ARCH
#endif
#endif

#include_next <cuda_runtime.h>
