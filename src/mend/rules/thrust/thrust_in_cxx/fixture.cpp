/* As: cpp
   With: nvcc
   Mended: Thrust in a C++ file for nvcc */
#include <cuda_runtime_api.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include "check.h"

COMPUTE {
    const int terms[] = {1, 2, 4};
    START();
    CHECK(thrust::reduce(thrust::host, terms, terms + 3) == 7 && __NVCC__);
    return VERDICT();
}
