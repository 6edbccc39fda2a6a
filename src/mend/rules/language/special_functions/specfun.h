/* libstdc++'s <cmath> includes this header for the special functions of C++17. */
#pragma GCC system_header

#if defined __STDCPP_WANT_MATH_SPEC_FUNCS__ && __STDCPP_WANT_MATH_SPEC_FUNCS__
#include_next <bits/specfun.h>
#else
/* With this value, <tr1/cmath> defines its own functions, as it does before C++17. */
#undef _GLIBCXX_USE_STD_SPEC_FUNCS
#define _GLIBCXX_USE_STD_SPEC_FUNCS 0

/* A source may count on the headers that the real one includes. */
#include <bits/stl_algobase.h>
#include <limits>
#include <type_traits>
#endif
