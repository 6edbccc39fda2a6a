/* glibc 2.41 declares cospi and other functions of C23 that CUDA declares differently. This hides
   glibc's. It has no guard, since math.h reads it once for each floating type. */
#pragma GCC system_header
#pragma push_macro("__GLIBC_USE_IEC_60559_FUNCS_EXT_C23")
#undef __GLIBC_USE_IEC_60559_FUNCS_EXT_C23
#define __GLIBC_USE_IEC_60559_FUNCS_EXT_C23 0
#include_next <bits/mathcalls.h>
#pragma pop_macro("__GLIBC_USE_IEC_60559_FUNCS_EXT_C23")
