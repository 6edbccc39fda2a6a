/* Stands before the toolkit's header of this name, and adds what an old source needs. */
#pragma GCC system_header

#if defined __CUDACC__ && defined CUDALD_WANTS_warp_calls
/* The toolkit's own any(), all() and ballot() are made to call these too. */
static __attribute__((device)) inline int cudald__any(int);
static __attribute__((device)) inline int cudald__all(int);
static __attribute__((device)) inline unsigned cudald__ballot(int);
#endif

#include_next <cuda_runtime.h>
#include "cudald/runtime.h"
