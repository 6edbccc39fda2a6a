// A project's own CUB, which it has changed, beside the toolkit's Thrust.
// $ nvcc -arch=sm_35 -Iold main.cu -o app
// $ nvcc -arch=sm_90 -Iold main.cu -o app
// Judged by arithmetic: the Thrust of 11.8 already refuses another CUB.
#include <cub/util_namespace.cuh>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include "common.h"

int main() {
  thrust::device_vector<int> numbers(1000);
  thrust::sequence(numbers.rbegin(), numbers.rend());
  thrust::sort(numbers.begin(), numbers.end());
  expect("Thrust's sort", numbers[42], 42);
  expect("the project's own sum", cub::DeviceReduce::Sum(40), 42);
  return verdict();
}
