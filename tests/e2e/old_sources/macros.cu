/* Compiled with -DK=3. Thrust has used these words as names since before CUDA 11.8, which refuses this. */
#define N 8
#define min(a, b) ((a) < (b) ? (a) : (b))
#define CUB_STDERR
#include <thrust/device_vector.h>
#include "check.h"

extern "C" int compute(void) {
    START();
    thrust::device_vector<int> numbers(N, min(K, 5));
    CHECK(thrust::reduce(numbers.begin(), numbers.end()) == 24);
    return VERDICT();
}
