// A link for CUDA 10 that counts on common symbols, forgets OpenMP, and has an archive with its own device link.
// $ nvcc -dc twice.cu && nvcc -dlink twice.o -o linked.o && ar rc libtwice.a twice.o linked.o && nvcc -Xcompiler -fopenmp -c set.c get.c && CUDALD_WRITTEN_FOR=10 nvcc -rdc=true main.cu set.o get.o libtwice.a -o app
// Judged by arithmetic: 11.8 cannot link it.
#include "common.h"

extern "C" void count_threads(void);
extern "C" int counted(void);
__device__ int twice(int n);
int twice_in_the_archive(int *cell);

__global__ void twice_here(int *cell) { *cell = twice(*cell); }

int main() {
  int *cell = ramp<int>(1, 5);
  count_threads();
  expect("threads, counted in a common symbol", counted(), 3);
  expect("the archive's kernel", twice_in_the_archive(cell), 10);
  twice_here<<<1, 1>>>(cell);
  expect("a call into the archive", fetched(cell), 20);
  return verdict();
}
