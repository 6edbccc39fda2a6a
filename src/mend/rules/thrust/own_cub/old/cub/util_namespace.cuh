/* This file has as much of an old CUB as it takes to clash with the toolkit's. */
#pragma once
#define CUB_NS_PREFIX
#define CUB_NS_POSTFIX

#include <thrust/version.h>
#if THRUST_VERSION >= 100700
#include <thrust/iterator/iterator_facade.h>
#endif

namespace cub {
template <class T> struct WarpReduce { enum { CHANGED_BY_THE_PROJECT = 7 }; };
}
