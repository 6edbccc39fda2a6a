// A source for Kepler that today's CUB would compile too, with other sums.
// $ nvcc -arch=sm_35 cub_of_kepler.cu -o app
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "common.h"

int main() {
  size_t size = 1 << 20;
  char *scratch = ramp<char>(size);
  int *ints = ramp<int>(1000);
  MUST(cub::DeviceReduce::Sum(scratch, size, ramp<float>(1000, 0.75, 1), ints, 1000));
  show_results("floats into an int", ints, 1);
  MUST(cub::DeviceScan::InclusiveSum(scratch, size, ramp<unsigned char>(1000, 200), ints, 1000));
  show_results("bytes scanned into ints", ints, 1000);
}
