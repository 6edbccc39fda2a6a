// Old warp code and new code with a lock in one program. Each keeps its own schedule.
// $ nvcc -arch=sm_35 -c old.cu && nvcc -arch=sm_80 main.cu old.o -o app
// $ nvcc main.cu old.cu -o app # needs CUDA 13
// $ nvcc -rdc=true main.cu old.cu -o app
// Judged by arithmetic: the lock hangs with the architecture that nvcc takes by default before CUDA 13.
#include "common.h"

int old_sum(int *cell);

__global__ void count_under_a_lock(int *lock, volatile int *count) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  *count += 1;
  __threadfence();
  atomicExch(lock, 0);
}

int main() {
  int *words = ramp<int>(3), steps = 0;
  for (unsigned lane = 0; lane < 32; lane++)
    for (unsigned n = lane + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  expect("old sum after an uneven loop", old_sum(words + 2), steps);
  count_under_a_lock<<<1, 64>>>(words, words + 1);
  expect("new count under a lock", fetched(words + 1), 64);
  return verdict();
}
