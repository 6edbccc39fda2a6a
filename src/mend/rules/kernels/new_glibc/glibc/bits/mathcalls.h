/* For the fixture: what glibc 2.41 adds to its header of this name. */
#include_next <bits/mathcalls.h>
#if !defined __GLIBC_USE_IEC_60559_FUNCS_EXT_C23 || __GLIBC_USE_IEC_60559_FUNCS_EXT_C23
__MATHCALL(cospi,, (_Mdouble_ x));
#endif
