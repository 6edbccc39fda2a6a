// CUB 1.x: its operators and iterators, and the types in which it accumulates.
// $ nvcc -arch=sm_35 cub_accumulators.cu -o app
// $ CUDALD_THRUST=1 nvcc -arch=sm_80 -std=c++14 cub_accumulators.cu -o app
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/iterator/constant_input_iterator.cuh>
#include <cub/iterator/counting_input_iterator.cuh>
#include <cub/iterator/transform_input_iterator.cuh>
#include <cub/warp/warp_scan.cuh>

#include "common.h"

struct third {
  __host__ __device__ float operator()(int x) const { return x / 3.f; }
};

__global__ void in_a_block(int *out) {
  __shared__ cub::BlockReduce<int, 64>::TempStorage block;
  __shared__ cub::WarpScan<int>::TempStorage warps[2];
  int scanned, largest = cub::BlockReduce<int, 64>(block).Reduce(threadIdx.x * 37 % 61, cub::Max());
  cub::WarpScan<int>(warps[threadIdx.x / 32]).InclusiveScan(threadIdx.x, scanned, cub::Sum());
  cub::CTA_SYNC();
  out[threadIdx.x] = threadIdx.x ? scanned + cub::LaneId() + __popc(cub::LaneMaskLt()) : largest;
}

int main() {
  size_t size = 1 << 20;
  char *scratch = ramp<char>(size);
  long long *wide = ramp<long long>(1);
  int *ints = ramp<int>(1000);
  show("Sum of two bytes", cub::Sum()((unsigned char)200, (unsigned char)100));
  show("Max", cub::Max()(3, 4) + CUB_MIN(10, 20) + cub::DivideAndRoundUp(1001, 10));
  show("If and Equals", sizeof(cub::If<cub::Equals<int, int>::VALUE, short, long>::Type) + cub::Int2Type<10>::VALUE);

  MUST(cub::DeviceReduce::Reduce(scratch, size, ramp<int>(1000, 1 << 30), wide, 1000, cub::Sum(), 0));
  show_results("ints into a long long, from 0", wide, 1);
  MUST(cub::DeviceReduce::Sum(scratch, size, ramp<float>(1000, 0.75, 1), ints, 1000));
  show_results("floats into an int", ints, 1);
  cub::TransformInputIterator<int, third, cub::CountingInputIterator<int> > thirds(cub::CountingInputIterator<int>(1), third());
  MUST(cub::DeviceReduce::Sum(scratch, size, thirds, wide, 1000));
  show_results("an iterator that converts", wide, 1);
  MUST(cub::DeviceScan::InclusiveSum(scratch, size, cub::ConstantInputIterator<unsigned char>(200), ints, 1000));
  show_results("bytes scanned into ints", ints, 1000);
  in_a_block<<<1, 64>>>(ints), show_results("in a block", ints, 64);
}
