// This file needs no mend.
#include "common.h"

__constant__ int first, second;
namespace tables { __device__ int third; }
static __device__ int hidden, in_both;

extern "C" __global__ void __launch_bounds__(64) add_up(int *sum) {
  *sum = first + second + tables::third + hidden++ + in_both++;
}

int sum_of_tables() {
  int *sum = ramp<int>(1);
  add_up<<<1, 1>>>(sum);
  return fetched(sum);
}
