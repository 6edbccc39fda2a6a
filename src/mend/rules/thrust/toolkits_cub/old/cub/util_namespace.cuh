/* As much of an old CUB as it takes to clash with the toolkit's. */
#pragma once
#define CUB_NS_PREFIX
#define CUB_NS_POSTFIX

namespace cub {
template <class T> struct WarpReduce {
    __device__ void Sum() {
#pragma unroll
        for (int step = 0; step < 5; step++) {}
    }
};
}
