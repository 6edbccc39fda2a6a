/* The fixture uses this header to add the declarations of glibc 2.41 to an older glibc. */
#include_next <bits/mathcalls.h>
#if !defined __GLIBC_USE_IEC_60559_FUNCS_EXT_C23 || __GLIBC_USE_IEC_60559_FUNCS_EXT_C23
__MATHCALL(cospi,, (_Mdouble_ x));
#endif
