/* libstdc++'s <cmath> includes this header for the special functions of C++17. */
#pragma GCC system_header

#if defined __STDCPP_WANT_MATH_SPEC_FUNCS__ && __STDCPP_WANT_MATH_SPEC_FUNCS__
#undef _GLIBCXX_BITS_SPECFUN_H
#include_next <bits/specfun.h>
#else
/* With this value, <tr1/cmath> defines its own functions, as it does before C++17. */
#undef _GLIBCXX_USE_STD_SPEC_FUNCS
#define _GLIBCXX_USE_STD_SPEC_FUNCS 0

/* A source that tests for the functions goes on to call one, and is then compiled with the real header. */
#define __STDCPP_MATH_SPEC_FUNCS__ 201003L
#ifndef __cpp_lib_math_special_functions
#define __cpp_lib_math_special_functions 201603L
#endif

/* A source may count on the headers that the real one includes. */
#include <bits/stl_algobase.h>
#include <limits>
#include <type_traits>
#endif
