/* As: cu
   Mended: its macro N
   With: -DK=3
   Toolkits: each */
#define N 8
#define min(a, b) ((a) < (b) ? (a) : (b))
#define CUB_STDERR
#include <thrust/device_vector.h>
#include "check.h"

COMPUTE {
    START();
    thrust::device_vector<int> numbers(N, min(K, 5));
    CHECK(thrust::reduce(numbers.begin(), numbers.end()) == 24);
    return VERDICT();
}
