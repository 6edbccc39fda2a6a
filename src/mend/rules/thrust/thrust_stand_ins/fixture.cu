/* As: cu
   Mended: cub::Max
   With: -std=c++11 */
#include <cub/block/block_reduce.cuh>
#include <cub/iterator/counting_input_iterator.cuh>
#include <cub/iterator/transform_input_iterator.cuh>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/system/cuda/experimental/pinned_allocator.h>
#include "check.h"

struct IsOdd : thrust::unary_function<int, bool> {
    __host__ __device__ bool operator()(int number) const { return number % 2; }
};

struct Half {
    __host__ __device__ float operator()(int number) const { return number / 2.0f; }
};

__global__ void reduce() {
    typedef cub::BlockReduce<int, 32> Reduce;
    __shared__ Reduce::TempStorage storage;
    cub::CountingInputIterator<int> count(5);
    cub::TransformInputIterator<int, Half, cub::CountingInputIterator<int> > halves(count, Half());
    int most = Reduce(storage).Reduce(halves[cub::LaneId()], cub::Max());
    if (threadIdx.x == 0) got[0] = most, got[1] = cub::Sum()(halves[0], CUB_MIN(1, 2));
}

COMPUTE {
    START();
    RUN(reduce, 32);
    CHECK(got[0] == 18 && got[1] == 3);
    thrust::device_vector<int> numbers(5);
    thrust::sequence(numbers.begin(), numbers.end());
    CHECK(thrust::count_if(numbers.begin(), numbers.end(), thrust::not1(IsOdd())) == 3);
    CHECK(thrust::identity<int>()(2.5) == 2);
    thrust::host_vector<int, thrust::cuda::experimental::pinned_allocator<int> > pinned(numbers);
    unsigned flags;
    OK(cudaHostGetFlags(&flags, &pinned[0]));
    CHECK(pinned[4] == 4);
    return VERDICT();
}
