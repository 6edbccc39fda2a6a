/* Stands before the toolkit's header of this name, and adds what an old source needs. */
#pragma GCC system_header

#if defined __CUDACC__ && defined CUDALD_WANTS_warp_calls
/* The toolkit's own any(), all() and ballot() are made to call these too. */
static __attribute__((device)) inline int cudald__any(int);
static __attribute__((device)) inline int cudald__all(int);
static __attribute__((device)) inline unsigned cudald__ballot(int);
#endif

#if defined __CUDACC__ && defined CUDALD_WANTS_warp_calls
/* The toolkit declares its old shuffles for the host's pass still, where they would clash with a
   source's own for doubles. */
#pragma push_macro("__shfl")
#pragma push_macro("__shfl_up")
#pragma push_macro("__shfl_down")
#pragma push_macro("__shfl_xor")
#define __shfl cudald_toolkits_shfl
#define __shfl_up cudald_toolkits_shfl_up
#define __shfl_down cudald_toolkits_shfl_down
#define __shfl_xor cudald_toolkits_shfl_xor
#include_next <cuda_runtime.h>
#pragma pop_macro("__shfl")
#pragma pop_macro("__shfl_up")
#pragma pop_macro("__shfl_down")
#pragma pop_macro("__shfl_xor")
#else
#include_next <cuda_runtime.h>
#endif

#if defined __CUDACC__ && defined CUDALD_WANTS___CUDACC_VER__
#undef __CUDACC_VER__
#define __CUDACC_VER__ (__CUDACC_VER_MAJOR__ * 10000 + __CUDACC_VER_MINOR__ * 100)
#endif

#include "cudald/runtime.h"
