/* Until CUDA 12, a source could include both cublas.h and cublas_v2.h. Only an #error forbids that now,
   and this header gets past it. */
#pragma GCC system_header
#pragma push_macro("CUBLAS_H_")
#undef CUBLAS_H_
#include_next <cublas_v2.h>
#pragma pop_macro("CUBLAS_H_")
