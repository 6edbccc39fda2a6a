/* Until CUDA 12 a source could include cublas.h and cublas_v2.h. Only a check forbids it now. */
#pragma GCC system_header
#pragma push_macro("CUBLAS_H_")
#undef CUBLAS_H_
#include_next <cublas_v2.h>
#pragma pop_macro("CUBLAS_H_")
