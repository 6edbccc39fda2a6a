/* This file stands before the toolkit's header of the same name. */
#pragma GCC system_header

#if defined __CUDACC__ && !defined CUDALD_HAS_sync_forms
#define CUDALD_HAS_sync_forms

/* The toolkit's own any(), all() and ballot() are made to call these too. */
static __attribute__((device)) inline int cudald__any(int);
static __attribute__((device)) inline int cudald__all(int);
static __attribute__((device)) inline unsigned cudald__ballot(int);

/* The toolkit still declares its old shuffles for the host's pass. */
#define __shfl cudald_toolkits_shfl
#define __shfl_up cudald_toolkits_shfl_up
#define __shfl_down cudald_toolkits_shfl_down
#define __shfl_xor cudald_toolkits_shfl_xor
#include_next <cuda_runtime.h>
#undef __shfl
#undef __shfl_up
#undef __shfl_down
#undef __shfl_xor

#include "cudald/warp_calls.h"
#else
#include_next <cuda_runtime.h>
#endif
