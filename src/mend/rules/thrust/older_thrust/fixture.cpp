/* As: cpp cu
   Mended: with Thrust and CUB 2.7
   With: -std=c++11
   Needs: older Thrust */
#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include "check.h"

// The base says that the iterator gives ints, so the sum is an int.
struct Positive : thrust::unary_function<int, int> {
    __host__ __device__ bool operator()(int number) const { return number > 0; }
};

COMPUTE {
    START();
    auto first = thrust::make_transform_iterator(thrust::counting_iterator<int>(1), Positive());
    CHECK(thrust::reduce(thrust::host, first, first + 1000) == 1000 && __cplusplus == 201103);
    return VERDICT();
}
