/* As: cu
   With: -Iold
   Mended: the project's own CUB */
#include <cub/util_namespace.cuh>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/reduce.h>
#include "check.h"

COMPUTE {
    START();
    thrust::counting_iterator<int> first(0);
    CHECK(cub::WarpReduce<int>::CHANGED_BY_THE_PROJECT == 7);
    CHECK(thrust::reduce(thrust::device, first, first + 32) == 496);
    return VERDICT();
}
